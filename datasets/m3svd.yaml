title: 'M3SVD: thermal and visible videos, by day and night'
kind: pairs
source: https://github.com/Linfeng-Tang/VideoFusion
instructions: Clone the source. Its folder dataset/M3SVD/val holds 180 pairs of nine scenes.
terms: None are stated. Ask its makers before any use beyond research.
citation: Tang et al., VideoFusion; the source gives the reference.
layout: infrared_Enhance/ and visible_Enhance/, each with a folder of frames for each video.
split: Divide it by video, since neighbouring frames are near-duplicates.
