"""Seeded cases with independent answers, which cross the kinds of problem with the options.

kinds → a Model → a Case, with its twists → a Trial → the judge → faults

docs/testing.md says how to run them, and how to add a kind, a twist or a judgement.
"""
