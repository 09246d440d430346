"""How each runner's command line is changed to run only certain tests."""

from bot.local.runners.base import Runner
from bot.local.runners.cargo import Cargo
from bot.local.runners.go import Go
from bot.local.runners.javascript import Jest, Vitest
from bot.local.runners.python import Pytest, Unittest
from bot.local.runners.rspec import RSpec

RUNNERS: tuple[Runner, ...] = (Pytest(), Unittest(), Go(), Cargo(), Jest(), Vitest(), RSpec())
