"""On the PYTHONPATH of a test's server: every download goes to the stand-in on loopback, and nowhere else."""

import os

import requests


def to_stand_in(send, address):
    def redirected(session, request, **options):
        request.url = f"{address}/{request.url.partition('://')[2]}"
        return send(session, request, **options | {"proxies": {}})

    return redirected


if address := os.environ.get("STAND_IN"):
    requests.Session.send = to_stand_in(requests.Session.send, address)
