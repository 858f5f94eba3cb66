"""The C library, as stallwatch/browse.h declares it."""
from __future__ import annotations

import os
from ctypes import (POINTER, PyDLL, Structure, c_bool, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint, c_uint32,
                    c_uint64, c_void_p)
from pathlib import Path
from typing import Any

UNKNOWN, NO_LINK, LINKED = -1, 0, 1
(ENTRY, EXIT, CALLER, START, END, SEND, RECEIVE, NEXT_ACQUIRE, LAST_RELEASE) = range(9)


def _fields(*groups: tuple[str, Any]) -> list[tuple[str, Any]]:
    return [(name, kind) for names, kind in groups for name in names.split()]


class Ref(Structure):
    _fields_ = _fields(("location position", c_uint64))


class LocationInfo(Structure):
    _fields_ = _fields(("host name", c_char_p), ("event_count", c_uint64), ("first_ns last_ns", c_int64),
                       ("rank thread", c_int32), ("reserved", c_uint64 * 4))


class Record(Structure):
    _fields_ = _fields(("location position time_ns enter_ns leave_ns", c_int64), ("size aux label", c_uint64),
                       ("kind op", c_uint32), ("rank thread peer tag comm", c_int32),
                       ("request frame", c_uint32), ("reserved", c_uint32 * 5))


class StackFrame(Structure):
    _fields_ = _fields(("name file", c_char_p), ("line caller paradigm role", c_uint32), ("reserved", c_uint64 * 3))


class Transit(Structure):
    _fields_ = _fields(("send_location send_position receive_location receive_position", c_int64),
                       ("start_ns end_ns size", c_int64), ("sender receiver tag comm", c_int32),
                       ("reserved", c_uint64 * 2))


_FUNCTIONS: dict[str, list[Any]] = {  # the result, then the parameters
    "error_message": [c_char_p, c_void_p],
    "error_free": [None, c_void_p],
    "kind_name": [c_char_p, c_uint],
    "op_name": [c_char_p, c_uint, c_uint],
    "paradigm_name": [c_char_p, c_uint],
    "role_name": [c_char_p, c_uint],
    "text_import": [c_void_p, c_char_p, c_char_p],
    "otf2_import": [c_void_p, c_char_p, c_char_p],
    "trace_open": [c_void_p, c_char_p, POINTER(c_void_p)],
    "trace_close": [None, c_void_p],
    "browser_new": [c_void_p, c_void_p],
    "browser_free": [None, c_void_p],
    "browser_location": [c_bool, c_void_p, c_uint64, POINTER(LocationInfo)],
    "browser_event": [c_bool, c_void_p, Ref, POINTER(Record)],
    "browser_frame": [c_bool, c_void_p, c_uint32, POINTER(StackFrame)],
    "browser_seek": [c_uint64, c_void_p, c_uint64, c_int64],
    "browser_follow": [c_int, c_void_p, Ref, c_int, POINTER(Ref)],
    "browser_members": [c_size_t, c_void_p, Ref, POINTER(POINTER(Ref)), POINTER(c_bool)],
    "browser_pending": [c_size_t, c_void_p, c_int64, POINTER(POINTER(Transit))],
    "search_new": [c_void_p, c_void_p],
    "search_free": [None, c_void_p],
    "search_where": [c_void_p, c_void_p, c_char_p, c_char_p],
    "search_events": [c_size_t, c_void_p, c_void_p, c_size_t],
    "search_messages": [c_size_t, c_void_p, c_void_p, c_size_t],
}


def _load() -> PyDLL:
    """A PyDLL keeps the interpreter's lock during a call, since a browser is for one thread at a time."""
    beside = Path(__file__).parents[2] / "libstallwatch.so.1"
    try:
        library = PyDLL(os.environ.get("STALLWATCH_LIBRARY") or (str(beside) if beside.exists() else beside.name))
    except OSError as error:
        raise ImportError(f"{error}; set STALLWATCH_LIBRARY to the path of libstallwatch.so.1") from None
    for name, (result, *parameters) in _FUNCTIONS.items():
        function = getattr(library, "sw_" + name)
        function.restype, function.argtypes = result, parameters
    return library


c = _load()


class Error(Exception):
    """A trace cannot be read, or a condition is wrong."""


def decode(text: bytes) -> str:
    """Bytes that are not UTF-8 become surrogates, as in file names, so distinct names stay distinct."""
    return text.decode(errors="surrogateescape")


def check(error: int | None, about: str = "") -> None:
    if error:
        message = decode(c.sw_error_message(error))
        c.sw_error_free(error)
        raise Error(about + message)


def kind_name(kind: int) -> str:
    return decode(c.sw_kind_name(kind) or b"unknown")


def op_name(kind: int, op: int) -> str | None:
    return decode(c.sw_op_name(kind, op) or b"") or None
