"""Comparative studies: problems × methods × seeds under equal budgets.

    definition → planning → running → worker → trial → folder → scores → statistics → report

Scores are worked out from the folder alone, so it does not matter who ran what, or when.
"""
