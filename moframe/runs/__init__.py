"""One call of `solve`: its plan, what a strategy may ask of it, and the record that it keeps."""
