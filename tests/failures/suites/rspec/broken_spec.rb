require "missing"
