"""What a run says of its plan before it starts."""

from keras_craug.data import Dataset
from keras_craug.training import costs
from keras_craug.training.plan import Plan, TransferPlan


def of(plan: Plan | TransferPlan, dataset: Dataset, repeats: int = 0) -> str:
    """Returns the device, the plan and the expected time, a line each.

    Args:
        repeats: How many further models are trained, only to be tested.
    """
    if isinstance(plan, TransferPlan):
        steps, (least, most) = _stages(plan), plan.effort.expected_seconds
        most += repeats * (most - least)
    else:
        steps = f"train {_network(plan)}"
        if plan.why_not_pretrained:
            steps += f", from scratch because {plan.why_not_pretrained}"
        training = (1 + repeats) * plan.epochs * costs.epoch(plan, dataset)
        least = most = round(costs.SECONDS_AROUND_TRAINING + training)
    steps += f"; do so {repeats} more time(s), to test" * bool(repeats)
    least, most = (max(round(x / 60), 1) for x in (least, most))
    minutes = f"{least} to {most}" if most > least else least
    return f"Device: {plan.network.device}.\nPlan: {steps}.\nExpected time: about {minutes} min."


def _stages(plan: TransferPlan) -> str:
    effort = plan.effort
    views = f", and up to {len(effort.views)} view(s) of it," * bool(effort.views)
    steps = [f"encode each file{views} with {effort.encoder}"]
    steps.append("fit a head" if plan.stages == "probe" else "fit a head and check the labels")
    if effort.tuning_epochs:
        when = "" if plan.must_tune else "if errors are left, "
        steps.append(f"{when}fine-tune {effort.tuned_blocks} blocks of {_network(plan.tuning)}")
    if effort.scratch_epochs:
        when = "errors are left" if effort.scratch_as_well else "the encoder is blind"
        steps.append(f"if {when}, try {_network(plan.scratch)}")
    return "; ".join(steps)


def _network(plan: Plan) -> str:
    return f"{plan.backbone.name} for {plan.epochs} epochs with the {plan.augment!r} augmentation"
