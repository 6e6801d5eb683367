"""Tables from keys to values. Each lives in the Session, and each use of it is a host call."""

from graphjit.ops.lookup.initializers import (
    KeyValueTensorInitializer,
    TableInitializerBase,
    TextFileIdTableInitializer,
    TextFileIndex,
    TextFileInitializer,
    TextFileStringTableInitializer,
)
from graphjit.ops.lookup.tables import (
    DenseHashTable,
    HashTable,
    InitializableLookupTableBase,
    LookupInterface,
    MutableHashTable,
    StaticHashTable,
)
from graphjit.ops.lookup.vocabularies import (
    FastHashSpec,
    HasherSpec,
    IdTableWithHashBuckets,
    StaticVocabularyTable,
    StrongHashSpec,
    index_table_from_file,
    index_table_from_tensor,
    index_to_string_table_from_file,
    index_to_string_table_from_tensor,
)

StaticHashTableV1, StaticVocabularyTableV1 = StaticHashTable, StaticVocabularyTable
