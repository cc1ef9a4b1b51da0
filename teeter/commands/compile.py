"""`teeter compile`"""

from pathlib import Path

import click

from teeter.codegen.targets import TARGETS
from teeter.options import PATH, finish, json_option


@click.command("compile")
@click.argument("model", type=PATH)
@click.option("--out", type=PATH, required=True, help="Folder for actor.h.")
@click.option("--target", type=click.Choice(list(TARGETS)), default="esp32", show_default=True)
@click.option("--output", "outputs", multiple=True, metavar="NAME", help="Compile this output. Repeatable.")
@json_option
def command(model: Path, out: Path, target: str, outputs: tuple[str, ...], as_json: bool) -> None:
    """Turn an ONNX policy into one C header, and check its parity and budget."""
    from teeter.codegen.api import compile_to_folder

    finish(compile_to_folder(model, out, outputs=outputs, target=target), as_json)
