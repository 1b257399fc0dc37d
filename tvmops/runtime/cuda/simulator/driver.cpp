// The functions of NVIDIA's driver that tvmops calls, for two imaginary cards of compute capability 9.0.
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "memory.h"
#include "streams.h"

namespace {

enum Status { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201, NOT_READY = 600,
              LAUNCH_FAILED = 719 };
constexpr int CARDS = 2;
constexpr size_t CARD_BYTES = size_t(16) << 30, MAX_POISONED = 64 << 20, MAX_SHARED = 48 << 10;
// This bit makes an address one that the host cannot follow, as on a card.
constexpr uint64_t ON_DEVICE = uint64_t(1) << 55;

struct Allocation {
  size_t size;
  Uses uses;
};

struct Card {
  std::map<uint64_t, Allocation> allocations;
  size_t used;
} cards[CARDS];

struct Module {
  void* library;
  const CudasimModule* kernel;
  Card* card;
};

// As CUDA_KERNEL_NODE_PARAMS_v2 begins.
struct NodeParams {
  Module* function;
  unsigned blocks, blocks_y, blocks_z, threads, threads_y, threads_z, dynamic_shared;
  long long** parameters;
};

struct Launch {
  NodeParams params;
  std::vector<long long> words, sizes;

  // One more entry follows the kernel's own `parameters`: the number of bytes behind each pointer among them.
  Launch(const NodeParams& given) : params(given) {
    const char* kinds = given.function->kernel->parameters;
    size_t count = strlen(kinds);
    for (size_t i = 0; i < count; ++i) {
      words.push_back(*given.parameters[i]);
      if (kinds[i] != 'i') sizes.push_back(given.parameters[count][sizes.size()]);
    }
  }
};

using Graph = std::vector<Launch>;  // a chain, whose nodes are numbered from 1

std::mutex lock;
thread_local std::vector<Card*> contexts;
unsigned first_block;  // see cudasim_skip_blocks
long waits, launches;

int refuse(Status status, const char* why) {
  snprintf(complaint, sizeof complaint, "%s", why);
  return status;
}

#define ENTER_CONTEXT()                                                                 \
  if (contexts.empty()) return refuse(INVALID_CONTEXT, "no context is current");        \
  std::lock_guard<std::mutex> held(lock);                                               \
  Card& card = *contexts.back()

// Where the host keeps device memory that `stream` is about to use, or null with a complaint.
char* resolve(Card& card, uint64_t address, size_t size, void* stream, bool writes) {
  auto after = card.allocations.upper_bound(address);
  auto found = after == card.allocations.begin() ? after : std::prev(after);
  if (found == after || address + size > found->first + found->second.size)
    return refuse(INVALID_VALUE, "a buffer lies outside the memory allocated on this device"), nullptr;
  if (!found->second.uses.add(stream, writes))
    return refuse(INVALID_VALUE, "a stream uses memory without waiting for another stream's use of it"), nullptr;
  return reinterpret_cast<char*>(address ^ ON_DEVICE);
}

int copy(void* target, const void* source, size_t size) {
  if (!target || !source) return INVALID_VALUE;
  memmove(target, source, size);
  return SUCCESS;
}

char* map_zeros(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? nullptr : static_cast<char*>(pages);
}

// Runs every block once. `written` says which of `regions` need a history.
bool run_grid(bool backwards, const std::vector<bool>& written) {
  for (size_t i = 0; i < regions.size(); ++i)
    if (written[i]) regions[i].history = reinterpret_cast<History*>(map_zeros(regions[i].size * sizeof(History)));
  grid.backwards = backwards, grid.stretch = 0;
  journal.clear();
  bool has_failed = _setjmp(failure);
  unsigned first = first_block < grid.blocks ? first_block : 0;
  for (unsigned position = 0; !has_failed && position < grid.blocks - first; ++position) {
    grid.block = first + in_order(position, grid.blocks - first);
    run_block();
  }
  for (Region& region : regions)
    if (region.history) munmap(region.history, region.size * sizeof(History));
  return !has_failed;
}

// Runs the threads last to first, takes back what they wrote, runs them first to last and compares.
int run_both_ways(const std::vector<bool>& written) {
  if (!run_grid(true, written)) return LAUNCH_FAILED;
  std::vector<Write> first_run, results;
  first_run.swap(journal);
  results = first_run;
  for (Write& result : results) memcpy(result.before, result.at, result.size);
  for (auto write = first_run.rbegin(); write != first_run.rend(); ++write)
    memcpy(write->at, write->before, write->size);
  if (!run_grid(false, written)) return LAUNCH_FAILED;
  bool is_same = journal.size() == results.size();
  for (const Write& result : results) is_same &= !memcmp(result.before, result.at, result.size);
  return is_same ? SUCCESS : refuse(LAUNCH_FAILED, "the result depends on the order in which threads run");
}

int run(Card& card, const Launch& launch, void* stream) {
  auto [function, blocks, blocks_y, blocks_z, threads, threads_y, threads_z, dynamic_shared, _] = launch.params;
  const CudasimModule& kernel = *function->kernel;
  size_t count = strlen(kernel.parameters), shared = kernel.shared_end - kernel.shared_begin;
  if (function->card != &card) return refuse(INVALID_CONTEXT, "the kernel was loaded on another device");
  if (blocks_y != 1 || blocks_z != 1 || threads_y != 1 || threads_z != 1 || dynamic_shared)
    return refuse(INVALID_VALUE, "the simulator runs grids of one dimension, with static shared memory");
  if (!blocks || blocks >> 31 || !threads || threads > MAX_THREADS || threads > kernel.max_threads)
    return refuse(INVALID_VALUE, "the launch has too few or too many blocks or threads");
  if (shared > MAX_SHARED) return refuse(INVALID_VALUE, "the kernel has too much shared memory");
  std::vector<long long> words = launch.words;
  std::vector<bool> written;
  const long long* sizes = launch.sizes.data();
  regions.clear();
  for (size_t i = 0; i < count; ++i) {
    if (kernel.parameters[i] == 'i') continue;
    size_t size = *sizes++;
    char* memory = size ? resolve(card, words[i], size, stream, kernel.parameters[i] == 'w') : nullptr;
    if (size && !memory) return INVALID_VALUE;
    words[i] = reinterpret_cast<long long>(memory);
    regions.push_back({memory, size, int(i)});
    written.push_back(size && kernel.parameters[i] == 'w');
  }
  regions.push_back({kernel.shared_begin, shared, -1});
  written.push_back(shared);
  grid = {&kernel, words.data(), blocks, threads};
  return run_both_ways(written);
}

}  // namespace

extern "C" {

int cudasim_cuInit(unsigned) {
  static int once = pthread_atfork([] { lock.lock(); }, [] { lock.unlock(); }, [] { lock.unlock(); });
  return once;
}

int cudasim_cuDriverGetVersion(int* version) { return *version = 13000, SUCCESS; }
int cudasim_cuGetErrorString(int, const char** text) { return *text = complaint, SUCCESS; }
int cudasim_cuDeviceGetCount(int* count) { return *count = CARDS, SUCCESS; }
int cudasim_cuDeviceGet(int* card, int ordinal) { return *card = ordinal, SUCCESS; }
int cudasim_cuDeviceGetName(char* name, int size, int) { return snprintf(name, size, "CUDA simulator"), SUCCESS; }
int cudasim_cuDeviceTotalMem_v2(size_t* size, int) { return *size = CARD_BYTES, SUCCESS; }
int cudasim_cuDevicePrimaryCtxRetain(Card** context, int card) { return *context = cards + card, SUCCESS; }
int cudasim_cuCtxPushCurrent_v2(Card* context) { return contexts.push_back(context), SUCCESS; }

int cudasim_cuDeviceGetAttribute(int* value, int attribute, int) {
  switch (attribute) {
    case 16: return *value = 132, SUCCESS;       // multiprocessors
    case 38: return *value = 50 << 20, SUCCESS;  // bytes of L2 cache
    case 75: return *value = 9, SUCCESS;         // compute capability
    case 76: return *value = 0, SUCCESS;
  }
  return refuse(INVALID_VALUE, "the simulator lacks this attribute");
}

int cudasim_cuCtxPopCurrent_v2(Card** context) {
  ENTER_CONTEXT();
  *context = &card;
  return contexts.pop_back(), SUCCESS;
}

// Work is done as it is queued, so a wait only notes what is known to have finished.
int cudasim_cuCtxSynchronize() {
  ENTER_CONTEXT();
  for (auto& [_, clock] : clocks) merge(seen_by_host, clock);
  return ++waits, SUCCESS;
}

int cudasim_cuStreamSynchronize(void* stream) {
  ENTER_CONTEXT();
  merge(seen_by_host, clock_of(stream));
  return ++waits, SUCCESS;
}

struct Event {
  std::chrono::steady_clock::time_point time;  // the host's
  Clock clock;
  bool was_asked;
};

int cudasim_cuEventCreate(Event** event, unsigned) { return *event = new Event{}, SUCCESS; }
int cudasim_cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }

int cudasim_cuEventRecord(Event* event, void* stream) {
  ENTER_CONTEXT();
  return *event = {std::chrono::steady_clock::now(), clock_of(stream)}, SUCCESS;
}

int cudasim_cuStreamWaitEvent(void* stream, Event* event, unsigned) {
  ENTER_CONTEXT();
  return merge(clock_of(stream), event->clock), SUCCESS;
}

// The work seems to take until the second question, or until the host has waited for it.
int cudasim_cuEventQuery(Event* event) {
  ENTER_CONTEXT();
  if (!std::exchange(event->was_asked, true) && !covers(seen_by_host, event->clock)) return NOT_READY;
  return merge(seen_by_host, event->clock), SUCCESS;
}

int cudasim_cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count(), SUCCESS;
}

int cudasim_cuMemAlloc_v2(uint64_t* address, size_t size) {
  ENTER_CONTEXT();
  if (!size) return refuse(INVALID_VALUE, "an allocation is empty");
  char* pages = size <= CARD_BYTES - card.used ? map_zeros(size) : nullptr;
  if (!pages) return refuse(OUT_OF_MEMORY, "out of memory");
  if (size <= MAX_POISONED) memset(pages, 0xff, size);  // NaN in every float type
  *address = reinterpret_cast<uint64_t>(pages) ^ ON_DEVICE;
  card.allocations[*address] = {size};
  return card.used += size, SUCCESS;
}

int cudasim_cuMemFree_v2(uint64_t address) {
  ENTER_CONTEXT();
  auto found = card.allocations.find(address);
  if (found == card.allocations.end()) return refuse(INVALID_VALUE, "the address was not allocated on this device");
  munmap(reinterpret_cast<void*>(address ^ ON_DEVICE), found->second.size);
  card.used -= found->second.size;
  return card.allocations.erase(found), SUCCESS;
}

int cudasim_cuMemcpyHtoDAsync_v2(uint64_t target, const void* source, size_t size, void* stream) {
  ENTER_CONTEXT();
  return copy(resolve(card, target, size, stream, true), source, size);
}

int cudasim_cuMemcpyDtoHAsync_v2(void* target, uint64_t source, size_t size, void* stream) {
  ENTER_CONTEXT();
  return copy(target, resolve(card, source, size, stream, false), size);
}

int cudasim_cuMemcpyDtoDAsync_v2(uint64_t target, uint64_t source, size_t size, void* stream) {
  ENTER_CONTEXT();
  return copy(resolve(card, target, size, stream, true), resolve(card, source, size, stream, false), size);
}

// The image is a shared library, whose table of sections comes last.
int cudasim_cuModuleLoadData(Module** module, const Elf64_Ehdr* image) {
  ENTER_CONTEXT();
  static long loaded;  // the loader takes two files of one name for the same library
  const char* folder = getenv("TMPDIR");
  std::string path = folder && *folder ? folder : "/tmp";
  path += "/tvmops-" + std::to_string(++loaded) + "-XXXXXX";
  ssize_t size = image->e_shoff + image->e_shnum * image->e_shentsize;
  int file = mkstemp(path.data());
  if (file < 0) return refuse(INVALID_VALUE, "the simulator cannot make a temporary file; set TMPDIR");
  bool is_whole = write(file, image, size) == size;
  close(file);
  void* library = is_whole ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  unlink(path.c_str());
  if (!library) return refuse(INVALID_VALUE, is_whole ? dlerror() : "the temporary folder is full");
  *module = new Module{library, static_cast<CudasimModule*>(dlsym(library, "cudasim_module")), &card};
  return SUCCESS;
}

int cudasim_cuModuleGetFunction(Module** function, Module* module, const char*) { return *function = module, SUCCESS; }

int cudasim_cuModuleUnload(Module* module) {
  ENTER_CONTEXT();
  dlclose(module->library);
  return delete module, SUCCESS;
}

int cudasim_cuLaunchKernel(Module* function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                           unsigned threads_y, unsigned threads_z, unsigned dynamic_shared, void* stream,
                           long long** parameters, void**) {
  ENTER_CONTEXT();
  NodeParams params{function, blocks, blocks_y, blocks_z, threads, threads_y, threads_z, dynamic_shared, parameters};
  return ++launches, run(card, params, stream);
}

int cudasim_cuGraphCreate(Graph** graph, unsigned) { return *graph = new Graph, SUCCESS; }
int cudasim_cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
int cudasim_cuGraphExecDestroy(Graph* graph) { return delete graph, SUCCESS; }
int cudasim_cuGraphInstantiateWithFlags(Graph** ready, Graph* graph, uint64_t) { return *ready = new Graph(*graph), SUCCESS; }

int cudasim_cuGraphAddKernelNode_v2(size_t* node, Graph* graph, const size_t* before, size_t count, NodeParams* params) {
  if (count != !graph->empty() || (count && *before != graph->size()))
    return refuse(INVALID_VALUE, "the simulator runs graphs that are chains");
  graph->emplace_back(*params);
  return *node = graph->size(), SUCCESS;
}

int cudasim_cuGraphExecKernelNodeSetParams_v2(Graph* ready, size_t node, NodeParams* params) {
  return ready->at(node - 1) = Launch(*params), SUCCESS;
}

int cudasim_cuGraphLaunch(Graph* ready, void* stream) {
  ENTER_CONTEXT();
  ++launches;
  for (const Launch& launch : *ready)
    if (int status = run(card, launch, stream)) return status;
  return SUCCESS;
}

// For tests. Larger grids start at this block, so that the end of a huge tensor can be checked in reasonable time.
void cudasim_skip_blocks(unsigned count) { first_block = count; }

// For tests: how often the host has waited for a device.
long cudasim_waits() { return waits; }

// For tests: how often it has launched a kernel or a graph.
long cudasim_launches() { return launches; }
}
