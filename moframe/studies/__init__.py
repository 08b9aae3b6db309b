"""Comparative studies: problems × methods × seeds under equal budgets.

    Study → assignments → workers → a file for each run → pooled scores → rank tests, tables, report

Scores are worked out from the folder alone, so it does not matter who ran what, or when.
"""
