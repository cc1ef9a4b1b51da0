"""Tests of the firmware over a serial link."""
