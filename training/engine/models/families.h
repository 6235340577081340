// One builder per model family. Each adds the units and the head to `model`.
#pragma once

#include "engine/models/model.h"

namespace reins {

void build_gpt2(Model& model, WeightLoader& weights, TrainedParts trained);
void build_llama(Model& model, WeightLoader& weights, TrainedParts trained);  // also Mistral, Qwen2 and Qwen3
void build_bert(Model& model, WeightLoader& weights, TrainedParts trained);   // also RoBERTa
void build_distilbert(Model& model, WeightLoader& weights, TrainedParts trained);

// Adds a decoder's head: the output head for a policy, or else a score on each sequence's last token.
void add_decoder_head(Model& model, WeightLoader& weights, const std::string& embedding,
                      OutputHead::Centre centre);

}  // namespace reins
