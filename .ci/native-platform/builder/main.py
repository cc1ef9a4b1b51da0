"""PlatformIO collects the sources and flags; a platform only has to name the compilers."""

from SCons import Script

environment = Script.DefaultEnvironment()
for tool in ("gcc", "g++"):
    environment.Tool(tool)
Script.Default(environment.BuildProgram())
