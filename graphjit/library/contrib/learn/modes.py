"""The names of the modes that a model is built in."""


class ModeKeys:
    TRAIN, EVAL, INFER = "train", "eval", "infer"

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in (cls.TRAIN, cls.EVAL, cls.INFER):
            raise ValueError(f"A mode must be 'train', 'eval' or 'infer', not {key!r}")
