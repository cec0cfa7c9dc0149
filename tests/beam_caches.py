"""Beam inspects each step dozens of times, which is half of a small pipeline's time.

These remember the answers. A command that a test starts runs without them.
"""

import copy
import types


def install(patch):
    from apache_beam.internal import pickler
    from apache_beam.transforms import core, userstate
    from apache_beam.typehints import decorators

    def remember(module, name, key_of, copy_of=lambda answer: answer):
        ask, answers = getattr(module, name), {}

        def remembered(subject):
            if (key := key_of(subject)) is None:
                return ask(subject)
            if key not in answers:
                answers[key] = ask(subject)
            return copy_of(answers[key])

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
    # Only for Beam's messages about type hints, which would quote the stack that declared each.
    patch.setattr(decorators.IOTypeHints, "_make_origin", classmethod(lambda *_, **__: []))
    _remember_default_options(patch)


def _remember_default_options(patch):
    """Beam builds a parser for each group of options in each pipeline, even when there is no flag to parse."""
    from apache_beam.options.pipeline_options import PipelineOptions

    initialise, get_all_options, defaults, answers = PipelineOptions.__init__, PipelineOptions.get_all_options, {}, {}

    def initialised(self, flags=None, **settings):
        if flags != [] or settings:
            initialise(self, flags, **settings)
        elif type(self) in defaults:
            vars(self).update(copy.deepcopy(defaults[type(self)]), _flags=flags)
        else:
            initialise(self, flags)
            defaults[type(self)] = copy.deepcopy(vars(self))

    def all_options(self, *arguments, **settings):
        if self._flags != []:
            return get_all_options(self, *arguments, **settings)
        key = repr((type(self), PipelineOptions.__subclasses__(), self._all_options, arguments, settings))
        if key not in answers:
            answers[key] = copy.deepcopy(get_all_options(self, *arguments, **settings))
        return copy.deepcopy(answers[key])

    patch.setattr(PipelineOptions, "__init__", initialised)
    patch.setattr(PipelineOptions, "get_all_options", all_options)
