"""What the App does, with one module or package for each use case.

A webhook only says what to check. Each job takes a lock, asks GitHub for the current state, and makes the comment,
check or issue match. So a job can run twice, late or out of order without harm.
"""
