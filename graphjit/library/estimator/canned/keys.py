"""The keys of the heads' metrics and predictions."""


class MetricKeys:
    LOSS, LOSS_MEAN, LOSS_REGULARIZATION = "loss", "average_loss", "regularization_loss"
    ACCURACY, ACCURACY_BASELINE, PRECISION, RECALL = "accuracy", "accuracy_baseline", "precision", "recall"
    AUC, AUC_PR = "auc", "auc_precision_recall"
    LABEL_MEAN, PREDICTION_MEAN = "label/mean", "prediction/mean"
    ACCURACY_AT_THRESHOLD = "accuracy/positive_threshold_%g"
    PRECISION_AT_THRESHOLD = "precision/positive_threshold_%g"
    RECALL_AT_THRESHOLD = "recall/positive_threshold_%g"
    PROBABILITY_MEAN_AT_CLASS, PROBABILITY_MEAN_AT_NAME = "probability_mean/class%d", "probability_mean/%s"
    AUC_AT_CLASS, AUC_AT_NAME = "auc/class%d", "auc/%s"
    AUC_PR_AT_CLASS, AUC_PR_AT_NAME = "auc_precision_recall/class%d", "auc_precision_recall/%s"


class PredictionKeys:
    CLASSES, CLASS_IDS, ALL_CLASSES, ALL_CLASS_IDS = "classes", "class_ids", "all_classes", "all_class_ids"
    LOGITS, LOGISTIC, PROBABILITIES = "logits", "logistic", "probabilities"
    PREDICTIONS, TOP_K = "predictions", "top_k"
