"""Scores on worlds that training never drew."""
