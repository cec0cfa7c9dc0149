"""Beam inspects each step dozens of times, which is half of a small pipeline's time.

These remember the answers. A command that a test starts runs without them.
"""

import types


def install(patch):
    from apache_beam.internal import pickler
    from apache_beam.transforms import core, userstate

    def remember(module, name, key_of, copy=lambda answer: answer):
        ask, answers = getattr(module, name), {}

        def remembered(subject):
            if (key := key_of(subject)) is None:
                return ask(subject)
            if key not in answers:
                answers[key] = ask(subject)
            return copy(answers[key])

        patch.setattr(module, name, remembered)

    def stateless_step(step):
        """Ours, or one that `beam.Create` is made of."""
        function = step._fn if isinstance(step, core.CallableWrapperDoFn) else type(step)
        is_known = str(getattr(function, "__module__", "")).startswith(("transforms.", "apache_beam.transforms."))
        return getattr(function, "__code__", type(step)) if is_known else None

    def method(function):
        return function.__func__ if isinstance(function, types.MethodType) else None

    remember(userstate, "get_dofn_specs", stateless_step)
    remember(core, "get_function_args_defaults", method, lambda answer: tuple(map(list, answer)))
    remember(core, "_check_fn_use_yield_and_return", lambda function: getattr(function, "__code__", None))
    # Only an early trial: each step is pickled and loaded in earnest when the pipeline runs.
    patch.setattr(pickler, "roundtrip", lambda value: value)
