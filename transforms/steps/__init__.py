"""The Beam transforms. They hold no rules, and use only what every runner has: see docs/architecture.md."""
