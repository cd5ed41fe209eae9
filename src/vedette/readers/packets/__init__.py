"""Packets into flows, look-ups, requests and hellos.

A capture passes through in chunks: ``containers`` finds the packets, ``headers`` and ``fragments`` their
endpoints, ``table`` their flows, and ``streams`` the messages in them. ``reading`` runs these in turn.
"""
