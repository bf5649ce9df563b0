"""The process in which R runs. It is a script for R's own Python, and imports only rpy2.

Messages are pickled tuples of built-in values. An R value is (type, data, attributes), where data
is bytes for numbers, a list of texts or None for characters, and a list of values for a list.
"""

import os
import pickle
import queue
import shutil
import sys
import threading
from pathlib import Path
from typing import Any, BinaryIO

_FORMATS: dict[str, Any] = {"double": "d", "integer": "i", "logical": "i", "raw": "B"}


class Line:
    """The connection to the parent. When it closes the process ends, whatever R is doing."""

    def __init__(self, scratch: str) -> None:
        # Compiled code may use the standard streams, so the messages move off them.
        incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._received: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(incoming, scratch), daemon=True).start()

    def _listen(self, incoming: BinaryIO, scratch: str) -> None:
        try:
            while True:
                self._received.put(pickle.load(incoming))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            os._exit(0)

    def receive(self) -> Any:
        return self._received.get()

    def send(self, *message: Any) -> None:
        pickle.dump(message, self._outgoing, protocol=4)
        self._outgoing.flush()


class Interpreter:
    def __init__(self, line: Line) -> None:
        from rpy2 import rinterface
        from rpy2.rinterface_lib import callbacks, embedded

        callbacks.consolewrite_print = lambda text: line.send("stdout", text)
        callbacks.consolewrite_warnerror = lambda text: line.send("stderr", text)
        embedded.set_initoptions(("mimext", "--no-echo", "--no-save", "--no-init-file"))
        rinterface.initr(interactive=False)
        self.r, self.line = rinterface, line
        self.vectors = {
            "double": rinterface.FloatSexpVector,
            "integer": rinterface.IntSexpVector,
            "logical": rinterface.IntSexpVector,
            "raw": rinterface.ByteSexpVector,
        }
        source = (Path(__file__).parent / "r" / "runtime.R").read_text(encoding="utf-8")
        self.run = rinterface.evalr(f"local({{{source}}}, new.env(parent = baseenv()))")
        self.ask_parent = rinterface.rternalize(self._ask_parent)

    def serve(self) -> None:
        self.line.send("done", None)
        while True:
            answer = self.run(self.to_r(self.line.receive()), self.ask_parent)
            self.line.send("done", self.from_r(answer))

    def _ask_parent(self, question: Any) -> Any:
        self.line.send("ask", self.from_r(question))
        return self.to_r(self.line.receive())

    def to_r(self, value: Any) -> Any:
        """The list(type, data, attribute names, attributes) that runtime.R puts together."""
        kind, data, attributes = value
        if kind == "list":
            content = self.r.ListSexpVector([self.to_r(item) for item in data])
        elif kind == "character":
            content = self._texts(data)
        elif data:
            content = self.vectors[kind].from_memoryview(memoryview(data).cast(_FORMATS[kind]))
        else:
            content = self.r.NULL
        values = self.r.ListSexpVector([self.to_r(item) for item in attributes.values()])
        return self.r.ListSexpVector(
            [self._texts([kind]), content, self._texts(list(attributes)), values]
        )

    def _texts(self, texts: list[Any]) -> Any:
        return self.r.StrSexpVector([self.r.NA_Character if t is None else t for t in texts])

    def from_r(self, parts: Any) -> Any:
        (kind,), content, names, values = parts
        data: Any
        if kind == "list":
            data = [self.from_r(item) for item in content]
        elif kind == "character":
            data = [None if text is self.r.NA_Character else text for text in content]
        elif kind == "raw":
            data = bytes(iter(content))
        else:
            data = content.memoryview().tobytes() if len(content) else b""
        return kind, data, {name: self.from_r(values[i]) for i, name in enumerate(names)}


if __name__ == "__main__":
    Interpreter(Line(sys.argv[1])).serve()
