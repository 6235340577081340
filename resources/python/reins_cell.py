"""Runs the Python tool's code inside the sandbox. As in a notebook, a last expression prints its value."""

import ast
import io
import sys

NAME = "<code>"


def run_cell(source: str) -> None:
    sys.modules["__main__"] = module = type(sys)("__main__")
    tree = ast.parse(source, NAME)
    last = [tree.body.pop()] if tree.body and isinstance(tree.body[-1], ast.Expr) else []
    exec(compile(tree, NAME, "exec"), vars(module))
    exec(compile(ast.Interactive(last), NAME, "single"), vars(module))


def main() -> None:
    # A program that is stopped keeps what it has printed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    with open("/sandbox/code.txt", encoding="utf-8") as file:
        source = file.read()
    try:
        run_cell(source)
    except Exception as error:
        import linecache
        import traceback

        linecache.cache[NAME] = (len(source), None, source.splitlines(keepends=True), NAME)
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != NAME:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)


if __name__ == "__main__":
    main()
