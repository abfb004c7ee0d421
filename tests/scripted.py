"""A writer whose replies a test decides."""

from types import SimpleNamespace

from qkscore.generation import Generation, Writer


def scripted(reply):
    def write(requests, _):
        for request in requests:
            text = reply(request)
            yield request, Generation(text, text.endswith("…"), len(text))

    return Writer("scripted", SimpleNamespace(identity={}, further_settings={}, write=write))
