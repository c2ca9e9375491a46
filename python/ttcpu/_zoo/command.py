"""Check the input, open the card, load the model, and show what it makes of the input."""

from ttcpu._base.errors import UsageError
from ttcpu._base.progress import step
from ttcpu._bridge.host_channels import allow_remote_chips
from ttcpu._bridge.interrupt import guard_interrupts
from ttcpu._config.settings import Settings
from ttcpu._launch import switch
from ttcpu._launch.in_process import start_watchers
from ttcpu._zoo.hub import MODEL, Checkpoint
from ttcpu._zoo.images import ResNetClassification, VitClassification
from ttcpu._zoo.sentences import Similarity
from ttcpu._zoo.task import Task, check_text
from ttcpu._zoo.writing import Chat, Continuation

# By the model_type in config.json.
TASKS: dict[str, type[Task]] = {
    "gpt2": Continuation,
    "llama": Chat,
    "bert": Similarity,
    "resnet": ResNetClassification,
    "vit": VitClassification,
}


def demo(settings: Settings, inputs: list[str], model: str | None = None) -> None:
    for text in inputs:
        check_text(text)
    checkpoint = Checkpoint(MODEL) if model is None else Checkpoint.named(model)
    task = task_for(checkpoint, inputs)
    real = switch.enter(settings)
    weights = checkpoint.weights()
    if not real:
        guard_interrupts()
        allow_remote_chips()
    start_watchers()
    with step("opening the card"):
        import ttnn  # only now: it reads the environment

        device = ttnn.open_device(device_id=0, **task.device_options)
    with step(f"loading {checkpoint.name} into its DRAM"):
        task.load(device, weights)
    del weights
    task.show()
    ttnn.close_device(device)  # not after an interrupt, when it would wait for the queued work


def task_for(checkpoint: Checkpoint, inputs: list[str]) -> Task:
    kind = str(checkpoint.config()["model_type"])
    if kind not in TASKS:
        raise UsageError(
            f"{checkpoint.name} is a {kind} model, and the demo runs {', '.join(TASKS)}. "
            'Others run through torch.compile(model, backend="ttcpu").'
        )
    return TASKS[kind](checkpoint, inputs)
