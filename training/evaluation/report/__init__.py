"""An assessment as text, JSON and HTML."""
