/* NVRTC, which is loaded on first use: it is large, and most runs do without it. */
#include "cuda/jit.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_OF(number) #number
#define EXPANDED_TEXT_OF(number) TEXT_OF(number)
/* The driver that runs this build runs all machine code of the same major version. */
#if CUDART_VERSION < 12000
#define LIBRARY "libnvrtc.so.11.2"
#else
#define LIBRARY "libnvrtc.so." EXPANDED_TEXT_OF(GPUOPT_CUDA_MAJOR)
#endif

/* Lua rounds every product. */
#define LANGUAGE_OPTION "--std=c++17"
#define ROUNDING_OPTION "--fmad=false"

enum { MAX_HEADERS = 64, MAX_ARCHITECTURES = 128 };

/* Declared here, so that building needs no part of NVRTC. Each returns 0 for success. */
typedef struct nvrtc {
  int (*version)(int *major, int *minor);
  int (*count_architectures)(int *count);
  int (*list_architectures)(int *architectures);
  int (*create)(void **program, const char *source, const char *name, int header_count,
                const char *const *headers, const char *const *header_names);
  int (*compile)(void *program, int option_count, const char *const *options);
  int (*log_size)(void *program, size_t *nbytes);
  int (*log)(void *program, char *log);
  int (*cubin_size)(void *program, size_t *nbytes);
  int (*cubin)(void *program, char *cubin);
  int (*destroy)(void **program);
} nvrtc;

/* A library stays once it is loaded, so the loader does the remembering. */
static void *open_in(const char *root, const char *folder, const char *name) {
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s%s%s", root, folder, name) >= (int)sizeof path) return NULL;
  return dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

static void *open_library(void) {
  void *library = open_in("", "", LIBRARY);
  const char *home = getenv("CUDA_HOME");
  const char *const places[][2] = {
      {GPUOPT_CUDA_LIBRARY_DIR, "/"}, {home, "/lib64/"}, {home, "/lib/"}, {"/usr/local/cuda", "/lib64/"}};
  for (size_t i = 0; !library && i < sizeof places / sizeof *places; i++) {
    if (!places[i][0] || !*places[i][0]) continue;
    library = open_in(places[i][0], places[i][1], LIBRARY);
    /* NVRTC asks for this one by name, and the loader would not find it either. */
    void *builtins = library ? open_in(places[i][0], places[i][1], "libnvrtc-builtins.so") : NULL;
    if (builtins) dlclose(builtins);
  }
  return library;
}

static bool bind(void *library, const char *name, void *function) {
  void *address = dlsym(library, name);
  memcpy(function, &address, sizeof address);
  return address != NULL;
}

static bool open_nvrtc(nvrtc *api, gpuopt_jit_text *why) {
  void *library = open_library();
  const bool bound = library && bind(library, "nvrtcVersion", &api->version) &&
                     bind(library, "nvrtcGetNumSupportedArchs", &api->count_architectures) &&
                     bind(library, "nvrtcGetSupportedArchs", &api->list_architectures) &&
                     bind(library, "nvrtcCreateProgram", &api->create) &&
                     bind(library, "nvrtcCompileProgram", &api->compile) &&
                     bind(library, "nvrtcGetProgramLogSize", &api->log_size) &&
                     bind(library, "nvrtcGetProgramLog", &api->log) &&
                     bind(library, "nvrtcGetCUBINSize", &api->cubin_size) &&
                     bind(library, "nvrtcGetCUBIN", &api->cubin) &&
                     bind(library, "nvrtcDestroyProgram", &api->destroy);
  if (library) dlclose(library);
  if (!bound)
    snprintf(why->text, sizeof why->text,
             "NVRTC (" LIBRARY ") was not found; install it, or set CUDA_HOME to the CUDA toolkit");
  return bound;
}

static bool knows_architecture(const nvrtc *api, int architecture) {
  int count = 0, known[MAX_ARCHITECTURES];
  if (api->count_architectures(&count) != 0 || count > MAX_ARCHITECTURES) return false;
  if (api->list_architectures(known) != 0) return false;
  for (int i = 0; i < count; i++)
    if (known[i] == architecture) return true;
  return false;
}

bool gpuopt_nvrtc_identify(int architecture, gpuopt_jit_text *answer) {
  nvrtc api;
  if (!open_nvrtc(&api, answer)) return false;
  int major = 0, minor = 0;
  api.version(&major, &minor);
  const bool known = knows_architecture(&api, architecture);
  snprintf(answer->text, sizeof answer->text,
           known ? "NVRTC %d.%d sm_%d " LANGUAGE_OPTION " " ROUNDING_OPTION
                 : "NVRTC %d.%d cannot compile for sm_%d; build with a CUDA toolkit that knows this GPU",
           major, minor, architecture);
  return known;
}

static void copy_log(const nvrtc *api, void *program, int result, gpuopt_jit_text *why) {
  size_t nbytes = 0;
  char *log = program && api->log_size(program, &nbytes) == 0 && nbytes > 1 ? malloc(nbytes) : NULL;
  if (log && api->log(program, log) == 0)
    snprintf(why->text, sizeof why->text, "%s", log);
  else
    snprintf(why->text, sizeof why->text, "NVRTC gave error %d and no log", result);
  free(log);
}

static int create_program(const nvrtc *api, const gpuopt_jit_job *job, void **program) {
  const char *texts[MAX_HEADERS], *names[MAX_HEADERS];
  int count = 0;
  for (; count < MAX_HEADERS && job->headers[count].name; count++) {
    texts[count] = (const char *)job->headers[count].text;
    names[count] = job->headers[count].name;
  }
  return api->create(program, job->source, "kernel.cu", count, texts, names);
}

gpuopt_status gpuopt_nvrtc_compile(const gpuopt_jit_job *job, gpuopt_jit_text *why) {
  nvrtc api;
  if (!open_nvrtc(&api, why)) return GPUOPT_UNSUPPORTED;
  char target[48];
  snprintf(target, sizeof target, "--gpu-architecture=sm_%d", job->architecture);
  /* Warnings about unused labels would push the errors out of the message. */
  const char *const options[] = {target, LANGUAGE_OPTION, ROUNDING_OPTION, "--disable-warnings"};

  void *program = NULL;
  size_t nbytes = 0;
  int result = create_program(&api, job, &program);
  if (result == 0) result = api.compile(program, sizeof options / sizeof *options, options);
  if (result == 0) result = api.cubin_size(program, &nbytes);
  char *image = result == 0 ? job->allocate(job->user, nbytes) : NULL;
  if (image) result = api.cubin(program, image);
  if (result != 0) copy_log(&api, program, result, why);
  if (program) api.destroy(&program);
  return result != 0 ? GPUOPT_INVALID : image ? GPUOPT_OK : GPUOPT_MEMORY;
}
