"""The TOML configuration: its schema, its three layers, and the globs that it holds."""

from bot.config.globs import matches_any
from bot.config.layers import (
    CONFIG_PATH,
    SHARED_REPOSITORY,
    ConfigError,
    Layer,
    load_operator_config,
    merge,
    overrides_while_broken,
    parse_layer,
)
from bot.config.problems import Problem
from bot.config.schema import CiServer, Config, LabelRule, OperatorConfig

__all__ = [
    "CONFIG_PATH",
    "SHARED_REPOSITORY",
    "CiServer",
    "Config",
    "ConfigError",
    "LabelRule",
    "Layer",
    "OperatorConfig",
    "Problem",
    "load_operator_config",
    "matches_any",
    "merge",
    "overrides_while_broken",
    "parse_layer",
]
