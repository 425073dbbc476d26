"""Runs a base's reference for the process that holds the head."""

import gc
import importlib
import pickle
import sys
import traceback
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection

from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError


def main(descriptor: str) -> None:
    warnings.simplefilter("ignore")
    with Connection(int(descriptor)) as head, suppress(EOFError, ConnectionError):
        reference, library, import_paths = head.recv()
        importlib.import_module(library)
        sys.path[:0] = import_paths
        gc.enable()
        while True:
            method, case, inputs, others = head.recv()
            try:
                value = getattr(reference, method)(case, inputs, *others)
                head.send((value, inputs.upstream, reference.took_numpy, reference.result_fields))
            except UndefinedCaseError as error:
                head.send(error)
            except DeclarationError as error:
                traceback.print_exc()
                head.send(error)
            except (pickle.PicklingError, TypeError, AttributeError):
                head.send(reference.mistake("returns something other than arrays and numbers"))
