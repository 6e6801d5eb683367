"""The index from op type to the module that defines it.

`graph.registry` imports that module when a type is first asked for, so a type is available whatever the program has
imported. A new op type needs its name here; tests/ops/test_index.py checks the index against the modules.
"""

# The keys are modules below graphjit.ops.
_OP_TYPES = {
    "array.blocks": "BatchToSpace BatchToSpaceND DepthToSpace SpaceToBatch SpaceToBatchND SpaceToDepth",
    "array.broadcasting": "BroadcastArgs BroadcastGradientArgs BroadcastTo Tile",
    "array.filling": "Fill OnesLike ZerosLike",
    "array.fingerprints": "Fingerprint",
    "array.forwarding": "EnsureShape GuaranteeConst Identity IdentityN Placeholder PlaceholderV2"
    " PlaceholderWithDefault PreventGradient RefIdentity Snapshot StopGradient",
    "array.gathering": "Gather GatherNd GatherV2 ScatterNd SparseTensorDenseAdd TensorScatterAdd TensorScatterSub"
    " TensorScatterUpdate",
    "array.joining": "Concat ConcatOffset ConcatV2 Pack ParallelConcat Split SplitV Unpack",
    "array.matrices": "Diag DiagPart MatrixBandPart MatrixDiag MatrixDiagPart MatrixSetDiag",
    "array.padding": "MirrorPad MirrorPadGrad Pad PadV2",
    "array.partitioning": "DynamicPartition DynamicStitch ParallelDynamicStitch",
    "array.reordering": "ConjugateTranspose InvertPermutation Reverse ReverseSequence ReverseV2 Roll Transpose",
    "array.searching": "ListDiff LowerBound Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2 UpperBound",
    "array.selecting": "OneHot Select SelectV2 Where",
    "array.shaping": "Bitcast ExpandDims Rank Reshape Shape ShapeN Size Squeeze",
    "array.slicing": "Slice StridedSlice StridedSliceGrad TensorStridedSliceUpdate",
    "collectives": "AccumulatePasses HorovodAllgather HorovodAllreduce HorovodBroadcast HorovodGroupedAllreduce",
    "control.abort": "Abort",
    "control.branches": "Merge RefMerge RefSelect RefSwitch Switch",
    "control.checks": "Assert CheckNumerics",
    "control.clock": "Timestamp",
    "control.lists": "StackCloseV2 StackPopV2 StackPushV2 StackV2 TensorArrayCloseV3 TensorArrayConcatV3"
    " TensorArrayGatherV3 TensorArrayGradV3 TensorArrayReadV3 TensorArrayScatterV3 TensorArraySizeV3"
    " TensorArraySplitV3 TensorArrayV3 TensorArrayWriteV3",
    "control.loops": "ControlTrigger Enter Exit LoopCond NextIteration RefEnter RefExit RefNextIteration",
    "control.mutexes": "ConsumeMutexLock MutexLock MutexV2",
    "control.ordering": "NoOp",
    "control.python_calls": "EagerPyFunc PyFunc PyFuncStateless",
    "control.rendezvous": "CollectiveBcastRecv CollectiveBcastSend CollectiveGather CollectiveReduce",
    "control.tensor_lists": "EmptyTensorList TensorListConcat TensorListConcatLists TensorListConcatV2"
    " TensorListElementShape TensorListFromTensor TensorListGather TensorListGetItem TensorListLength"
    " TensorListPopBack TensorListPushBack TensorListPushBackBatch TensorListReserve TensorListResize"
    " TensorListScatter TensorListScatterIntoExistingList TensorListScatterV2 TensorListSetItem TensorListSplit"
    " TensorListStack",
    "convolution.filtering": "Conv2D Conv2DBackpropFilter Conv2DBackpropInput Conv3D Conv3DBackpropFilterV2"
    " Conv3DBackpropInputV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropFilter"
    " DepthwiseConv2dNativeBackpropInput",
    "convolution.fractional": "FractionalAvgPool FractionalAvgPoolGrad FractionalMaxPool FractionalMaxPoolGrad",
    "convolution.layouts": "DataFormatDimMap DataFormatVecPermute",
    "convolution.morphology": "Dilation2D Dilation2DBackpropFilter Dilation2DBackpropInput",
    "convolution.pooling": "AvgPool AvgPool3D AvgPool3DGrad AvgPoolGrad MaxPool MaxPool3D MaxPool3DGrad"
    " MaxPool3DGradGrad MaxPoolGrad MaxPoolGradGrad MaxPoolGradGradWithArgmax MaxPoolGradWithArgmax MaxPoolWithArgmax",
    "convolution.variants": "FusedPadConv2D FusedResizeAndPadConv2D MaxPoolGradGradV2 MaxPoolGradV2 MaxPoolV2",
    "data.anonymous_iterators": "AnonymousIterator AnonymousIteratorV2 DeleteIterator",
    "data.background": "PrefetchDataset",
    "data.batches": "BatchDataset BatchDatasetV2 ExperimentalDenseToSparseBatchDataset ExperimentalMapAndBatchDataset"
    " ExperimentalUnbatchDataset PaddedBatchDataset PaddedBatchDatasetV2",
    "data.caching": "CacheDataset",
    "data.cardinality": "ExperimentalDatasetCardinality",
    "data.consumers": "DatasetToSingleElement ExperimentalDatasetToTFRecord ReduceDataset",
    "data.dealing": "MultiDeviceIterator MultiDeviceIteratorGetNextFromShard MultiDeviceIteratorInit",
    "data.examples": "ExperimentalParseExampleDataset",
    "data.grouping": "ExperimentalGroupByReducerDataset ExperimentalGroupByWindowDataset"
    " ExperimentalSlidingWindowDataset WindowDataset",
    "data.iterators": "Iterator IteratorFromStringHandle IteratorFromStringHandleV2 IteratorGetNext"
    " IteratorGetNextSync IteratorToStringHandle IteratorV2 MakeIterator OneShotIterator",
    "data.mapping": "ExperimentalMapDataset ExperimentalParallelInterleaveDataset ExperimentalTakeWhileDataset"
    " FilterDataset FlatMapDataset InterleaveDataset MapDataset ParallelInterleaveDatasetV2 ParallelMapDataset",
    "data.optionals": "IteratorGetNextAsOptional OptionalFromValue OptionalGetValue OptionalHasValue OptionalNone",
    "data.saving": "DeserializeIterator SerializeIterator",
    "data.scanning": "ExperimentalScanDataset ExperimentalUniqueDataset",
    "data.sequences": "ConcatenateDataset ExperimentalDirectedInterleaveDataset ExperimentalIgnoreErrorsDataset"
    " ExperimentalMaxIntraOpParallelismDataset ExperimentalNonSerializableDataset ExperimentalPrivateThreadPoolDataset"
    " ModelDataset OptimizeDataset RepeatDataset ShardDataset SkipDataset TakeDataset UnwrapDatasetVariant"
    " WrapDatasetVariant ZipDataset",
    "data.shuffling": "ExperimentalRandomDataset ShuffleAndRepeatDataset ShuffleDataset",
    "data.sources": "ExperimentalMatchingFilesDataset FixedLengthRecordDataset FixedLengthRecordDatasetV2"
    " GeneratorDataset RangeDataset SparseTensorSliceDataset TFRecordDataset TensorDataset TensorSliceDataset"
    " TextLineDataset",
    "data.statistics": "ExperimentalBytesProducedStatsDataset ExperimentalLatencyStatsDataset"
    " ExperimentalSetStatsAggregatorDataset ExperimentalStatsAggregatorHandle ExperimentalStatsAggregatorSummary",
    "data.tables": "ExperimentalCSVDataset ExperimentalSqlDataset",
    "data.thinning": "ExperimentalSleepDataset FilterByLastComponentDataset SamplingDataset",
    "images.boxes": "DrawBoundingBoxes DrawBoundingBoxesV2 SampleDistortedBoundingBox SampleDistortedBoundingBoxV2",
    "images.codecs": "DecodeAndCropJpeg DecodeBmp DecodeGif DecodeJpeg DecodePng EncodeJpeg EncodeJpegVariableQuality"
    " EncodePng ExtractJpegShape",
    "images.colours": "AdjustContrastv2 AdjustHsvInYiq AdjustHue AdjustSaturation HSVToRGB RGBToHSV",
    "images.crops": "CropAndResize CropAndResizeGradBoxes CropAndResizeGradImage ExtractImagePatches"
    " ExtractVolumePatches",
    "images.matching": "BipartiteMatch ImageConnectedComponents",
    "images.resampling": "ScaleAndTranslate ScaleAndTranslateGrad",
    "images.resizing": "ResizeArea ResizeBicubic ResizeBicubicGrad ResizeBilinear ResizeBilinearGrad"
    " ResizeNearestNeighbor ResizeNearestNeighborGrad",
    "images.suppression": "CombinedNonMaxSuppression NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3"
    " NonMaxSuppressionV4 NonMaxSuppressionWithOverlaps",
    "images.warping": "ExtractGlimpse ImageProjectiveTransform ImageProjectiveTransformV2",
    "linalg.decompositions": "Cholesky Lu MatrixLogarithm MatrixSquareRoot Qr",
    "linalg.solving": "LogMatrixDeterminant MatrixDeterminant MatrixInverse MatrixSolve MatrixSolveLs"
    " MatrixTriangularSolve",
    "linalg.spectra": "SelfAdjointEigV2 Svd",
    "linalg.tridiagonal": "TridiagonalMatMul TridiagonalSolve",
    "lookup.buckets": "MutableDenseHashTableV2",
    "lookup.definitions": "HashTableV2 InitializeTableFromTextFileV2 InitializeTableV2 LookupTableExportV2"
    " LookupTableFindV2 LookupTableImportV2 LookupTableInsertV2 LookupTableRemoveV2 LookupTableSizeV2"
    " MutableHashTableOfTensorsV2 MutableHashTableV2",
    "math.arithmetic": "AccumulateNV2 Add AddN AddV2 Maximum Minimum Mul MulNoNan SquaredDifference Sub",
    "math.bits": "CompareAndBitpack PopulationCount",
    "math.buckets": "Bucketize",
    "math.casts": "Cast",
    "math.complex": "Angle Complex ComplexAbs Conj Imag Real",
    "math.contractions": "Cross",
    "math.counting": "Bincount HistogramFixedWidth",
    "math.division": "Div DivNoNan FloorDiv FloorMod Mod RealDiv TruncateDiv TruncateMod Xdivy Xlogy",
    "math.floats": "ApproximateEqual ClipByValue NextAfter UnravelIndex",
    "math.logic": "BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterEqual Invert LeftShift Less LessEqual"
    " LogicalAnd LogicalNot LogicalOr NotEqual RightShift",
    "math.matrices": "BatchMatMul BatchMatMulV2 MatMul SparseMatMul",
    "math.norms": "L2Loss",
    "math.ordering": "ArgMax ArgMin InTopK InTopKV2 TopK TopKV2",
    "math.power": "Pow",
    "math.reductions": "All Any EuclideanNorm Max Mean Min Prod Sum",
    "math.scans": "Cumprod Cumsum",
    "math.segments": "SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum SparseSegmentMean SparseSegmentMeanGrad"
    " SparseSegmentMeanWithNumSegments SparseSegmentSqrtN SparseSegmentSqrtNGrad SparseSegmentSqrtNWithNumSegments"
    " SparseSegmentSum SparseSegmentSumWithNumSegments UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd"
    " UnsortedSegmentSum",
    "math.sequences": "LinSpace Range",
    "math.special": "Digamma Erf Erfc Lgamma Polygamma Zeta",
    "math.transcendental": "BesselI0e BesselI1e Betainc Igamma IgammaGradA Igammac",
    "math.unary": "Abs Acos Acosh Asin Asinh Atan Atan2 Atanh Ceil Cos Cosh Exp Expm1 Floor Inv InvGrad IsFinite IsInf"
    " IsNan Log Log1p Neg Reciprocal ReciprocalGrad Rint Round Rsqrt RsqrtGrad Sigmoid SigmoidGrad Sign Sin Sinh Sqrt"
    " SqrtGrad Square Tan Tanh TanhGrad",
    "memory_stats": "BytesInUse BytesLimit MaxBytesInUse",
    "nn.activations": "Elu EluGrad LeakyRelu LeakyReluGrad Relu Relu6 Relu6Grad ReluGrad Selu SeluGrad Softplus"
    " SoftplusGrad Softsign SoftsignGrad",
    "nn.beams": "GatherTree",
    "nn.bias": "BiasAdd BiasAddGrad BiasAddV1",
    "nn.candidates": "AllCandidateSampler ComputeAccidentalHits FixedUnigramCandidateSampler"
    " LearnedUnigramCandidateSampler LogUniformCandidateSampler ThreadUnsafeUnigramCandidateSampler"
    " UniformCandidateSampler",
    "nn.cross_entropy": "SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits",
    "nn.probabilities": "LogSoftmax Softmax",
    "nn.selection": "NthElement",
    "normalization.batch": "BatchNormWithGlobalNormalization BatchNormWithGlobalNormalizationGrad FusedBatchNorm"
    " FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3 FusedBatchNormV2 FusedBatchNormV3",
    "normalization.local": "LRN LRNGrad",
    "parsing.examples": "ParseExample ParseSingleExample",
    "parsing.messages": "DecodeCompressed DecodeJSONExample ParseTensor SerializeTensor",
    "parsing.sequences": "ParseSequenceExample ParseSingleSequenceExample",
    "parsing.serialized": "AddManySparseToTensorsMap AddSparseToTensorsMap DeserializeManySparse DeserializeSparse"
    " SerializeManySparse SerializeSparse TakeManySparseFromTensorsMap",
    "parsing.sparse": "SparseToDense",
    "parsing.text": "DecodeCSV DecodePaddedRaw DecodeRaw StringToNumber",
    "persistence.checkpoints": "MergeV2Checkpoints RestoreV2 SaveV2",
    "persistence.filenames": "ShardedFilename ShardedFilespec StringJoin",
    "persistence.remapping": "GenerateVocabRemapping LoadAndRemapMatrix",
    "persistence.single_file": "Restore RestoreSlice Save SaveSlices",
    "printing": "Print PrintV2 StringFormat",
    "quantization": "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVars"
    " FakeQuantWithMinMaxVarsGradient FakeQuantWithMinMaxVarsPerChannel FakeQuantWithMinMaxVarsPerChannelGradient"
    " QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3",
    "quantized.arithmetic": "QuantizedAdd QuantizedBiasAdd QuantizedConv2D QuantizedMatMul QuantizedMul",
    "quantized.conversions": "Dequantize QuantizeDownAndShrinkRange QuantizeV2 RequantizationRange Requantize",
    "quantized.layers": "QuantizedAvgPool QuantizedBatchNormWithGlobalNormalization QuantizedConcat"
    " QuantizedInstanceNorm QuantizedMaxPool QuantizedRelu QuantizedRelu6 QuantizedReshape QuantizedResizeBilinear",
    "queues.barriers": "Barrier BarrierClose BarrierIncompleteSize BarrierInsertMany BarrierReadySize BarrierTakeMany",
    "queues.definitions": "FIFOQueueV2 PaddingFIFOQueueV2 PriorityQueueV2 QueueCloseV2 QueueDequeueManyV2"
    " QueueDequeueUpToV2 QueueDequeueV2 QueueEnqueueManyV2 QueueEnqueueV2 QueueIsClosedV2 QueueSizeV2"
    " RandomShuffleQueueV2",
    "queues.reading": "FixedLengthRecordReaderV2 IdentityReaderV2 ReaderNumRecordsProducedV2"
    " ReaderNumWorkUnitsCompletedV2 ReaderReadUpToV2 ReaderReadV2 ReaderResetV2 ReaderRestoreStateV2"
    " ReaderSerializeStateV2 RecordInput TFRecordReaderV2 TextLineReaderV2 WholeFileReaderV2",
    "queues.staging": "MapClear MapIncompleteSize MapPeek MapSize MapStage MapUnstage MapUnstageNoKey OrderedMapClear"
    " OrderedMapIncompleteSize OrderedMapPeek OrderedMapSize OrderedMapStage OrderedMapUnstage OrderedMapUnstageNoKey"
    " Stage StageClear StagePeek StageSize Unstage",
    "random.basic": "RandomStandardNormal RandomUniform RandomUniformInt TruncatedNormal",
    "random.binomial": "StatefulRandomBinomial",
    "random.centers": "KMC2ChainInitialization KmeansPlusPlusInitialization",
    "random.choices": "Multinomial RandomShuffle",
    "random.generators": "NonDeterministicInts RngSkip StatefulStandardNormal StatefulStandardNormalV2"
    " StatefulTruncatedNormal StatefulUniform StatefulUniformFullInt StatefulUniformInt",
    "random.rejection": "RandomGamma RandomGammaGrad RandomPoissonV2",
    "random.stateless": "StatelessMultinomial StatelessRandomNormal StatelessRandomUniform StatelessRandomUniformInt"
    " StatelessTruncatedNormal",
    "random.truncated": "ParameterizedTruncatedNormal",
    "recurrent.blocks": "BlockLSTM BlockLSTMGrad GRUBlockCell GRUBlockCellGrad LSTMBlockCell LSTMBlockCellGrad",
    "recurrent.cudnn": "CudnnRNN CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3 CudnnRNNV2 CudnnRNNV3",
    "recurrent.cudnn_params": "CudnnRNNCanonicalToParams CudnnRNNParamsSize CudnnRNNParamsToCanonical",
    "signal.transforms": "FFT FFT2D FFT3D IFFT IFFT2D IFFT3D IRFFT IRFFT2D IRFFT3D RFFT RFFT2D RFFT3D",
    "sparse.arithmetic": "SparseAdd SparseAddGrad SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul"
    " SparseSparseMaximum SparseSparseMinimum SparseTensorDenseMatMul",
    "sparse.reductions": "SparseReduceMax SparseReduceMaxSparse SparseReduceSum SparseReduceSumSparse SparseSoftmax",
    "sparse.selecting": "SparseFillEmptyRows SparseFillEmptyRowsGrad SparseSlice SparseSliceGrad SparseSplit",
    "sparse.sequences": "DenseToDenseSetOperation DenseToSparseSetOperation EditDistance SetSize"
    " SparseToSparseSetOperation",
    "sparse.shaping": "SparseConcat SparseReorder SparseReshape",
    "speech.audio": "AudioSpectrogram DecodeWav EncodeWav Mfcc",
    "speech.ctc_decoders": "CTCBeamSearchDecoder CTCGreedyDecoder",
    "speech.ctc_loss": "CTCLoss",
    "state.accumulators": "AccumulatorApplyGradient AccumulatorNumAccumulated AccumulatorSetGlobalStep"
    " AccumulatorTakeGradient ConditionalAccumulator SparseAccumulatorApplyGradient SparseAccumulatorTakeGradient"
    " SparseConditionalAccumulator",
    "state.assignments": "Assign AssignAdd AssignAddVariableOp AssignSub AssignSubVariableOp AssignVariableOp"
    " CountUpTo ResourceCountUpTo ResourceStridedSliceAssign StridedSliceAssign",
    "state.destruction": "DestroyResourceOp",
    "state.handles": "DeleteSessionTensor GetSessionHandle GetSessionTensor",
    "state.mapped": "ImmutableConst",
    "state.rows": "ResourceGather ResourceGatherNd ResourceScatterAdd ResourceScatterDiv ResourceScatterMax"
    " ResourceScatterMin ResourceScatterMul ResourceScatterNdAdd ResourceScatterNdSub ResourceScatterNdUpdate"
    " ResourceScatterSub ResourceScatterUpdate ScatterAdd ScatterDiv ScatterMax ScatterMin ScatterMul ScatterNdAdd"
    " ScatterNdSub ScatterNdUpdate ScatterSub ScatterUpdate",
    "state.storage": "IsVariableInitialized ReadVariableOp VarHandleOp VarIsInitializedOp Variable VariableShape"
    " VariableV2",
    "state.temporary": "DeepCopy DestroyTemporaryVariable Empty InplaceAdd InplaceSub InplaceUpdate"
    " ScatterNdNonAliasingAdd TemporaryVariable",
    "strings.conversions": "AsString DecodeBase64 EncodeBase64",
    "strings.crosses": "SparseCross",
    "strings.editing": "StringLength StringLower StringStrip StringUpper Substr",
    "strings.files": "MatchingFiles ReadFile WriteFile",
    "strings.hashing": "StringToHashBucket StringToHashBucketFast StringToHashBucketStrong",
    "strings.messages": "DecodeProtoV2 EncodeProto",
    "strings.old_crosses": "SparseFeatureCross SparseFeatureCrossV2",
    "strings.patterns": "RegexFullMatch RegexReplace StaticRegexFullMatch StaticRegexReplace",
    "strings.pieces": "ReduceJoin StringSplit StringSplitV2",
    "strings.scripts": "UnicodeScript",
    "strings.unicode": "UnicodeDecode UnicodeDecodeWithOffsets UnicodeEncode UnicodeTranscode",
    "summaries.definitions": "AudioSummaryV2 HistogramSummary ImageSummary MergeSummary ScalarSummary TensorSummaryV2",
    "summaries.writers": "CloseSummaryWriter CreateSummaryFileWriter FlushSummaryWriter ImportEvent SummaryWriter"
    " WriteAudioSummary WriteGraphSummary WriteHistogramSummary WriteImageSummary WriteRawProtoSummary"
    " WriteScalarSummary WriteSummary",
    "training.rules": "ApplyAdaMax ApplyAdadelta ApplyAdagrad ApplyAdagradDA ApplyAdam ApplyAddSign"
    " ApplyCenteredRMSProp ApplyFtrl ApplyFtrlV2 ApplyGradientDescent ApplyMomentum ApplyPowerSign"
    " ApplyProximalAdagrad ApplyProximalGradientDescent ApplyRMSProp ResourceApplyAdaMax ResourceApplyAdadelta"
    " ResourceApplyAdagrad ResourceApplyAdagradDA ResourceApplyAdam ResourceApplyAdamWithAmsgrad ResourceApplyAddSign"
    " ResourceApplyCenteredRMSProp ResourceApplyFtrl ResourceApplyFtrlV2 ResourceApplyGradientDescent"
    " ResourceApplyKerasMomentum ResourceApplyMomentum ResourceApplyPowerSign ResourceApplyProximalAdagrad"
    " ResourceApplyProximalGradientDescent ResourceApplyRMSProp ResourceSparseApplyAdadelta ResourceSparseApplyAdagrad"
    " ResourceSparseApplyAdagradDA ResourceSparseApplyCenteredRMSProp ResourceSparseApplyFtrl"
    " ResourceSparseApplyFtrlV2 ResourceSparseApplyKerasMomentum ResourceSparseApplyMomentum"
    " ResourceSparseApplyProximalAdagrad ResourceSparseApplyProximalGradientDescent ResourceSparseApplyRMSProp"
    " SparseApplyAdadelta SparseApplyAdagrad SparseApplyAdagradDA SparseApplyCenteredRMSProp SparseApplyFtrl"
    " SparseApplyFtrlV2 SparseApplyMomentum SparseApplyProximalAdagrad SparseApplyProximalGradientDescent"
    " SparseApplyRMSProp",
}

MODULES = {op_type: f"graphjit.ops.{module}" for module, types in _OP_TYPES.items() for op_type in types.split()}
