"""Named secrets in the forms that runners, languages and tools print, each with a random name and value."""

import json
import pprint
import random
import shlex
import string
import subprocess

NAMES = [
    *("password", "Password", "DB_PASSWORD", "passwd", "PWD", "smtp_pass", "passphrase", "spring.datasource.password"),
    *("token", "accessToken", "NPM_TOKEN", "client_secret", "AWS_SECRET_ACCESS_KEY", "X-Api-Key", "apiKey"),
]
TEMPLATES = [
    *("NAME=VALUE", "export NAME='VALUE'", "NAME       = 'VALUE'", "NAME = VALUE", "NAME: VALUE", "NAME:   VALUE"),
    *(
        '{ "NAME" : "VALUE" }',
        "{ NAME: 'VALUE', user: 'ci' }",
        '{"NAME"=>"VALUE"}',
        "[NAME] => VALUE",
        ":NAME => 'VALUE'",
    ),
    *("{User:ci NAME:VALUE}", "map[NAME:[VALUE] Accept:[*/*]]", 'Header{"NAME":[]string{"VALUE"}}', 'NAME := "VALUE"'),
    *('Login { NAME: Some("VALUE") }', "Login(user=ci, NAME=VALUE)", "NAME: str = 'VALUE'", "NAME=SecretStr('VALUE')"),
    *(
        "DRIVER=x;UID=sa;NAME=VALUE;Encrypt=yes",
        "GET /login?NAME=VALUE&user=ci",
        "-DNAME=VALUE",
        "--NAME VALUE --verbose",
    ),
    *("<NAME>VALUE</NAME>", '<property name="NAME" value="VALUE"/>', "- name: NAME\n  value: VALUE"),
    *(
        "env['NAME'] = 'VALUE'",
        "assert NAME == 'VALUE'",
        "Authorization: Basic VALUE",
        "map[Authorization:[Bearer VALUE]]",
    ),
    *("postgres://ci:VALUE@db/app", "mysql -u ci -pVALUE app", "docker login -u ci -p VALUE", "auth=('ci', 'VALUE')"),
]
PRINTERS = [
    lambda name, value: repr({name: value}),
    lambda name, value: json.dumps({name: value}, indent=2),
    lambda name, value: json.dumps({"body": json.dumps({name: value})}),
    lambda name, value: json.dumps([{"name": name, "value": value}]),
    lambda name, value: repr([(name.encode(), value.encode())]),
    lambda name, value: repr([(b"authorization", f"Basic {value}".encode())]),
    lambda name, value: str(subprocess.CalledProcessError(1, ["tool", f"--{name}", value])),
    lambda name, value: str(subprocess.CalledProcessError(22, ["curl", "-u", f"ci:{value}", "host"])),
    lambda name, value: pprint.pformat(["tool", f"--{name}", value], width=20),
    lambda name, value: shlex.join(["tool", f"--{name}", value]),
]


def forms(seed, rounds):
    """Each text with the two halves of its secret, between which stands at most one symbol."""
    chance = random.Random(seed)

    def half():
        return "".join(chance.choices(string.ascii_letters, k=6)) + chance.choice(string.digits)

    for _ in range(rounds):
        for form in (*TEMPLATES, *PRINTERS):
            name, halves = chance.choice(NAMES), (half(), half())
            first, middle, last = (chance.choice(["", "", *symbols]) for symbols in ("$&/", "$&/!#%*+@^~.-_", "$&/=!"))
            value = first + middle.join(halves) + last
            yield (form(name, value) if callable(form) else form.replace("NAME", name).replace("VALUE", value)), halves
