"""A model as plain steps over buffers, between its ports: what every later stage works on."""
