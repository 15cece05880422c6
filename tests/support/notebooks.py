"""Notebooks for tests."""

import json


def notebook(*cells, as_lines=True):
    """A cell is its code, or a pair of its type and its text."""
    cells = [cell if isinstance(cell, tuple) else ("code", cell) for cell in cells]
    cells = [{"cell_type": kind, "source": text.splitlines(True) if as_lines else text} for kind, text in cells]
    return json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}, indent=1).encode()
