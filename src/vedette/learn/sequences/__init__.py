"""Anomalies in sequences of symbols, such as commands and system calls.

Chandola, Banerjee and Kumar ask three questions of them. Which sequences are odd: ``detectors`` and
``masquerade``. Where in a long one, and whether a pattern's frequency is: ``questions``.
"""
