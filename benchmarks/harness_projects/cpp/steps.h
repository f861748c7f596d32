// Six kinds of work. Each is one step, which is repeated as often as sizes.h says, so that a known share can be added.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <forward_list>
#include <string>
#include <unordered_map>
#include <vector>

#include "sizes.h"
#include "unrelated.h"

static std::vector<std::string> words;
static std::string text;
static std::unordered_map<std::string, int> counts;

long arithmetic() {
  unsigned hash = 2166136261;
  for (char letter : text) hash = (hash ^ letter) * 16777619;
  return hash;
}

long counting() {
  for (auto& word : words) counts[word]++;
  return counts.size();
}

long objects() {
  std::forward_list<int> list(16);
  benchmark::DoNotOptimize(list);
  return list.front();
}

long sorting() {
  std::vector<std::string> some(words.begin(), words.begin() + 16);
  std::sort(some.begin(), some.end());
  return some[0].size();
}

long encoding() {
  char buffer[64];
  return std::snprintf(buffer, sizeof buffer, "\"%s\": %zu", words[1].c_str(), text.size());
}

long matching() {
  return std::count_if(text.begin(), text.end(), [](char letter) { return letter >= '0' && letter <= '9'; });
}

void prepare() {
  unrelated();
  for (int i = 0; i < 40; i++) text += words.emplace_back("word" + std::to_string(i * 7919 % 40)) + " ";
}
