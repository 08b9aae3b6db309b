"""Tasks in child processes, here or on a Dask cluster, for evaluations and for studies alike."""
