"""Ranges, routes and constructions that several claims use. No claim is defined here."""
