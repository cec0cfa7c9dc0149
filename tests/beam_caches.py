"""Beam inspects each step and parses its options hundreds of times, which is half of a small pipeline's time.

These remember the answers. A command that a test starts runs without them.
"""

import types

_VIEWS_KEPT = 200


def install(patch):
    from apache_beam.options.pipeline_options import PipelineOptions
    from apache_beam.transforms import core, userstate

    inspect_step, inspect_function = userstate.get_dofn_specs, core.get_function_args_defaults
    make_view, specs, arguments, views = PipelineOptions.view_as, {}, {}, {}

    def specs_of(step):
        if not type(step).__module__.startswith("transforms."):
            return inspect_step(step)
        if type(step) not in specs:
            specs[type(step)] = inspect_step(step)
        return specs[type(step)]

    def arguments_of(function):
        if not isinstance(function, types.MethodType):
            return inspect_function(function)
        if function.__func__ not in arguments:
            arguments[function.__func__] = inspect_function(function)
        return tuple(map(list, arguments[function.__func__]))

    def view_as(options, group):
        # Views share their values, so one serves as well as the next. Keeping `options` keeps its id its own.
        if (id(options), group) not in views:
            if len(views) > _VIEWS_KEPT:
                views.clear()
            views[id(options), group] = options, make_view(options, group)
        return views[id(options), group][1]

    patch.setattr(userstate, "get_dofn_specs", specs_of)
    patch.setattr(core, "get_function_args_defaults", arguments_of)
    patch.setattr(PipelineOptions, "view_as", view_as)
