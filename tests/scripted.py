"""A generator whose replies a test decides."""

from types import SimpleNamespace

from qkscore.generation import Generation, Generator


def scripted(reply):
    def write(requests, _):
        for request in requests:
            text = reply(request)
            yield request, Generation(text, text.endswith("…"), len(text))

    backend = SimpleNamespace(identity={}, further_settings={}, prompt=tuple, write=write)
    return Generator("scripted", backend)
