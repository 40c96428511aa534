"""Has DETR box the people, animals, vehicles, food and loose things in photos, for `fit_fusion --boxes`.

It needs the extra `label`, which brings PyTorch.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from placeprint.photos.decode import decode, read_photo
from placeprint.photos.discover import Found, discover

_MODEL = "facebook/detr-resnet-50"
_SURE = 0.8
# Of the things that it knows, these stay where they are.
_FIXTURES = {"traffic light", "fire hydrant", "stop sign", "street sign", "parking meter", "bench", "clock"}
_FIXTURES |= {"potted plant", "vase"}


def movable_boxes(paths: Sequence[Path]) -> Iterator[list[list[float]]]:
    """For each photo, each box's centre and size as shares of the picture's width and height."""
    import torch
    from transformers import DetrForObjectDetection, DetrImageProcessor

    processor = DetrImageProcessor.from_pretrained(_MODEL, size={"shortest_edge": 480, "longest_edge": 640})
    model = DetrForObjectDetection.from_pretrained(_MODEL).eval()
    for path in paths:
        with torch.inference_mode():
            found = model(**processor(images=decode(read_photo(path)), return_tensors="pt"))
        chances, kinds = found.logits[0].softmax(-1)[:, :-1].max(-1)
        yield [
            box
            for chance, kind, box in zip(chances.tolist(), kinds.tolist(), found.pred_boxes[0].tolist(), strict=True)
            if chance > _SURE and model.config.id2label[kind] not in _FIXTURES
        ]


@click.command(help=__doc__)
@click.argument("folders", type=Path, nargs=-1, required=True)
@click.option("--most", type=int, help="Label only the first so many photos of each folder.")
def main(folders: tuple[Path, ...], most: int | None) -> None:
    for folder in folders:
        paths = [each.path for each in discover([folder]) if isinstance(each, Found)][:most]
        for path, boxes in zip(paths, movable_boxes(paths), strict=True):
            click.echo(json.dumps({"path": str(path), "boxes": boxes}))


if __name__ == "__main__":
    main()
