"""Ports, clients and virtual boards."""
