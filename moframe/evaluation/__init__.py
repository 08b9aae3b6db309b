"""The one way to the user's function: the evaluator, with its budget and its journal."""
