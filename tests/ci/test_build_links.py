"""Links, addresses and other values. The hosted services' addresses are only ever compared here."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from yarl import URL

from bot.ci import KINDS, missing_configuration
from bot.ci.circleci_output import OutputMessages
from bot.ci.download import ServiceRefused
from bot.ci.links import BuildLink
from bot.ci.server_api import ServerApi
from bot.config import CiServer

A, B = "0b6f3f1e-52a7-4c1b-9d55-3a8c1e7f2d10", "7d1c9a44-8e20-4f6b-b3a1-5c2e9f0d6b77"
SERVERS = {kind: CiServer(kind=kind) for kind in ("circleci", "buildkite", "azure")}
SERVERS["prow"] = CiServer(kind="prow", url="https://prow.example.org")
LINKS = {
    "circleci": {
        "https://circleci.com/gh/o/r/7?utm_source=x": ("gh/o/r", "7", "7"),
        f"https://app.circleci.com/workflow/{A}": ("", A, ""),
        f"https://app.circleci.com/workflow/{A}/job/{B}?utm_source=x": ("", A, B),
        f"https://app.circleci.com/pipelines/circleci/Org1/Pro2/3/workflows/{A}/jobs/7": ("", A, "7"),
    },
    "buildkite": {
        "https://buildkite.com/o/p/builds/41": ("o/p", "41", ""),
        f"https://buildkite.com/o/p/builds/41#{A}": ("o/p", "41", A),
        f"https://buildkite.com/o/p/builds/41/steps/canvas?jid={A}": ("o/p", "41", A),
    },
    "azure": {
        f"https://dev.azure.com/Org/{B}/_build/results?buildId=88&view=logs&jobId={A}": (f"Org/{B}", "88", A),
        "https://org.visualstudio.com/My%20Project/_build/results?buildId=88": ("org/My%20Project", "88", ""),
    },
    "prow": {
        "https://prow.example.org/view/gs/b/pr-logs/pull/o_r/5/unit/18": ("gs/b/pr-logs/pull/o_r/5/unit", "18", "18"),
        "https://prow.example.org/view/gcs/b/logs/unit/18/": ("gs/b/logs/unit", "18", "18"),
    },
}
EXAMPLES = [(kind, link) for kind, links in LINKS.items() for link in links]


def parse(kind, link, **keys):
    return KINDS[kind].parse(CiServer(kind=kind, **keys) if keys else SERVERS[kind], link)


def test_each_link_gives_its_ids_to_its_own_service_and_on_its_own_host_alone():
    for kind, link in EXAMPLES:
        assert {server: found for server in SERVERS if (found := parse(server, link))} == {
            kind: BuildLink(*LINKS[kind][link])
        }
        host = URL(link).host
        for other in (f"{host}.evil.test", f"{host}@evil.test", f"{host}:8443", f"evil.test/{host}"):
            assert parse(kind, link.replace(host, other)) is None


def test_url_may_name_one_organization():
    buildkite, azure = "https://buildkite.com/o/p/builds/41", "https://dev.azure.com/Org/p/_build/results?buildId=8"
    assert parse("buildkite", buildkite, url="https://buildkite.com/o")
    assert not parse("buildkite", buildkite, url="https://buildkite.com/other")
    assert parse("azure", azure, url="https://org.visualstudio.com")
    assert not parse("azure", azure, url="https://dev.azure.com/o")


def test_a_token_goes_to_the_hosted_api_only_for_the_hosted_site():
    def api(kind, **keys):
        return KINDS[kind].api_of(CiServer(kind=kind, token_env="TOKEN", **keys))

    assert api("circleci") == api("circleci", url="https://app.circleci.com") == "https://circleci.com"
    assert api("buildkite") == api("buildkite", url="https://buildkite.com/o") == "https://api.buildkite.com"
    assert api("azure") == api("azure", url="https://o.visualstudio.com") == "https://dev.azure.com"
    assert api("prow", url="https://prow.example.org") == "https://storage.googleapis.com"
    for kind in ("circleci", "buildkite", "azure"):
        assert api(kind, url="https://ci.example.org") == "https://ci.example.org"
    assert api("jenkins", url="https://a.test/ci", api_url="https://b.test", user="me") == "https://b.test/ci"
    with pytest.raises(ValidationError, match="is missing"):
        CiServer(kind="prow")


def test_a_secure_service_leads_only_to_secure_storage_and_its_refusal_is_never_githubs():
    api = ServerApi(None, ["https://ci.example.org"], dict, {}, has_storage=True)
    assert api.may_hold_files(URL("https://bucket.example.net/log"))
    assert not api.may_hold_files(URL("http://bucket.example.net/log"))
    assert not api.is_own(URL("http://ci.example.org/log"))
    assert not ServiceRefused(403, "integration.example.org answered 403").lacks_permission


PIECES = st.sampled_from(["/", "..", "/../", "/./", "%2F", "%2e", "?", "#", "@", "\\", '"', "\n", " ", "7", "é", "٣"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(EXAMPLES), st.lists(st.tuples(st.integers(0, 90), PIECES), max_size=3))
def test_no_link_gives_ids_that_change_an_address_or_lines_that_do_not_work(example, insertions):
    kind, link = example
    for at, piece in insertions:
        link = link[:at] + piece + link[at:]
    if found := parse(kind, link):
        path = "/".join(filter(None, ["", "v2", found.project, found.build, found.job]))
        assert URL(f"https://api.test/{path}").raw_path_qs == f"/{path}"
    if hint := missing_configuration([], "o/r", link, kind):
        (keys,) = tomllib.loads(hint.partition("\n")[2])["ci"]
        assert set(keys) <= {"kind", "url"}
        assert missing_configuration([CiServer(**keys)], "o/r", link, kind) is None
    else:
        assert insertions


def test_lines_are_offered_for_jenkins_and_not_for_services_that_cannot_be_read():
    def lines(link):
        return missing_configuration([], "o/r", link, "ci")

    assert lines("https://a.test/ci/job/A/7/display/redirect").endswith('kind = "jenkins"\nurl = "https://a.test/ci"')
    for link in ("https://travis-ci.org/o/r/builds/7", "https://github.com/o/r/actions/runs/1/job/2", "http://[", ""):
        assert lines(link) is None


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text('"\\\né😀 message:', max_size=12), max_size=4), st.integers(1, 9), st.booleans())
def test_circlecis_messages_come_out_whole_however_they_are_cut(messages, size, escaped):
    body = json.dumps([{"type": "message", "message": message} for message in messages], ensure_ascii=escaped).encode()
    unwrap = OutputMessages()
    assert b"".join(unwrap(body[at : at + size]) for at in range(0, len(body), size)) == "".join(messages).encode()


def test_the_docs_show_a_valid_table_for_every_kind():
    page = (Path(__file__).parents[2] / "docs/ci-services.md").read_text()
    tables = [tomllib.loads(block)["ci"][0] for block in re.findall(r"(?s)```toml\n(.*?)```", page)]
    assert {CiServer(**keys).kind for keys in tables} == set(KINDS)
