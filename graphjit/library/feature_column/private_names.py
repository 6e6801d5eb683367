"""The names that `tensorflow.python.feature_column.feature_column` has for TensorFlow's older set of columns.

Programs import them to subclass columns and to call them directly. The ready-made columns of both sets are the same.
"""

from graphjit.library.feature_column import bases, categorical, columns, embedding, models, numeric, sequences

_FeatureColumn, _DenseColumn = bases._FeatureColumn, bases._DenseColumn
_CategoricalColumn, _SequenceDenseColumn = bases._CategoricalColumn, bases._SequenceDenseColumn
_LazyBuilder, _normalize_feature_columns = columns.Features, columns.checked_columns
_verify_static_batch_size_equality = columns.check_batch_sizes
_LinearModel, InputLayer, _transform_features = models.LinearModel, models.InputLayer, models.transform_features

_NumericColumn, _numeric_column = numeric.NumericColumn, numeric.numeric_column
_BucketizedColumn, _bucketized_column = numeric.BucketizedColumn, numeric.bucketized_column
_EmbeddingColumn, _embedding_column = embedding.EmbeddingColumn, embedding.embedding_column
_IndicatorColumn, _indicator_column = embedding.IndicatorColumn, embedding.indicator_column
_CrossedColumn, _crossed_column = categorical.CrossedColumn, categorical.crossed_column
_SharedEmbeddingColumn = embedding.SharedEmbeddingColumn
_SequenceCategoricalColumn = sequences.SequenceCategoricalColumn
_HashedCategoricalColumn = categorical.HashedCategoricalColumn
_IdentityCategoricalColumn = categorical.IdentityCategoricalColumn
_VocabularyFileCategoricalColumn = categorical.VocabularyFileCategoricalColumn
_VocabularyListCategoricalColumn = categorical.VocabularyListCategoricalColumn
_WeightedCategoricalColumn = categorical.WeightedCategoricalColumn
_categorical_column_with_hash_bucket = categorical.categorical_column_with_hash_bucket
_categorical_column_with_identity = categorical.categorical_column_with_identity
_categorical_column_with_vocabulary_file = categorical.categorical_column_with_vocabulary_file
_categorical_column_with_vocabulary_list = categorical.categorical_column_with_vocabulary_list
_weighted_categorical_column = categorical.weighted_categorical_column
