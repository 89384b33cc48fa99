"""The contract that imputer plugins keep, and what they can build on."""
