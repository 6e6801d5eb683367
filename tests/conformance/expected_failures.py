"""The cases that need a feature which graphjit lacks, by feature. Each must fail: remove it when it passes.

An entry is `area.case`, and may hold shell-style wildcards.
"""

MISSING_FEATURES = {
    "checkpoints and saved graphs": [
        "errors.nothing_to_optimise",
        "errors.restore_failures",
        "interop.checkpoint_*",
        "persistence.max_to_keep_and_state_file",
        "persistence.new_saver_does_not_delete_older_checkpoints",
        "persistence.print_tensors_output",
        "persistence.relative_checkpoint_folder_can_be_moved",
        "persistence.restore_reaches_an_already_compiled_run",
        "persistence.resumed_adam_matches_uninterrupted_adam",
        "persistence.save_then_restore_without_initialising",
    ],
    "monitored training": [
        "errors.monitored_session_*",
        "persistence.hook_calls_in_order",
        "persistence.monitored_session_saves_and_resumes",
        "persistence.stop_at_step_hook",
    ],
    "datasets": ["data.*", "errors.iterator_misuse", "interop.examples_parsed_in_a_dataset"],
    "batch normalization, losses and metrics": [
        "nn.batch_norm_*",
        "nn.losses_divide_by_non_zero_weights",
        "nn.streaming_*",
    ],
    "control flow": ["control.*"],
}
