import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from bot.ci.jenkins_links import build_at, identity_of
from bot.config import CiServer

ROOT = "https://ci.example.org/jenkins"
SERVER = CiServer(kind="jenkins", url=ROOT)


def build(link):
    return build_at(link, SERVER)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("job/A/job/B/12", "job/A/job/B/12/"),
        ("job/A/job/B/12/display/redirect?page=tests", "job/A/job/B/12/"),
        ("job/A/job/12/34/testReport/job/5/", "job/A/job/12/34/"),
        ("view/all/job/A/view/change-requests/job/PR-7/3/console", "job/A/job/PR-7/3/"),
        ("job/A/job/feature%252Fx/12/", "job/A/job/feature%252Fx/12/"),
        ("job/Nightly%20build/12/", "job/Nightly%20build/12/"),
        ("job/matrix/os=linux,jdk=17/12/", "job/matrix/os=linux,jdk=17/12/"),
        (
            "blue/organizations/jenkins/A%2FB/detail/feature%2Fx/12/pipeline/7#step-9-log-3",
            "job/A/job/B/job/feature%252Fx/12/",
        ),
        ("blue/organizations/jenkins/A%2FB/detail/B/658/tests", "job/A/job/B/658/"),
        (
            "blue/rest/organizations/jenkins/pipelines/A/branches/feature%252Fx/runs/12/log/",
            "job/A/job/feature%252Fx/12/",
        ),
    ],
)
def test_a_link_leads_to_its_build(path, expected):
    found = build(f"{ROOT}/{path}")
    assert found.url == f"{ROOT}/{expected}"
    assert build(found.url).url == found.url


def test_the_scheme_and_the_hosts_case_do_not_matter():
    assert build("http://CI.example.org/jenkins/job/A/1/").url == f"{ROOT}/job/A/1/"


@pytest.mark.parametrize(
    "link",
    [
        "https://ci.example.org.evil.test/jenkins/job/A/1/",
        "https://ci.example.org@evil.test/jenkins/job/A/1/",
        "https://ci.example.org:8443/jenkins/job/A/1/",
        "https://ci.example.org/jenkins2/job/A/1/",
        "ftp://ci.example.org/jenkins/job/A/1/",
        f"{ROOT}/job/../1/",
        f"{ROOT}/job/%2E%2E/job/A/1/",
        f"{ROOT}/job/A/lastBuild/",
        "https://[broken",
        "",
    ],
)
def test_other_links_lead_nowhere(link):
    assert build(link) is None


PIECES = [
    "/job/",
    "/view/",
    "/blue/organizations/j/",
    "/detail/",
    "/12",
    "..",
    "%2F",
    "%2e",
    "?",
    "#",
    "@",
    "a=b",
    "A",
    "/",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10))
def test_no_link_leads_outside_the_servers_jobs(pieces):
    if found := build(f"{ROOT}/job/{''.join(pieces)}/7/"):
        address = URL(found.url)
        assert address.host == "ci.example.org"
        assert address.parts[1:3] == ("jenkins", "job")
        assert address.query_string == ""
        assert address.parts[-2] == str(found.number)


def test_a_pull_requests_job_is_the_branchs_job():
    of_pull, of_branch = (
        identity_of(f"continuous-integration/jenkins/{context}") for context in ("pr-merge", "branch")
    )
    assert of_pull == of_branch
