"""Puts a program on a card, real or virtual."""
