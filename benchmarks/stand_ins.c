// A plug-in that gives nvImageCodec two JPEG decoders that do nothing, in the places of the JPEG
// engine and of the hybrid decoder. They claim to work on the CPU, or the library would call CUDA.
#include <stddef.h>

#include <nvimgcodec.h>

int engine_batch;  // How many images the scheduler last gave the engine.

static nvimgcodecStatus_t create(void* instance, nvimgcodecDecoder_t* decoder,
                                 const nvimgcodecExecutionParams_t* how, const char* options) {
  *decoder = instance;
  return NVIMGCODEC_STATUS_SUCCESS;
}

static nvimgcodecStatus_t destroy(nvimgcodecDecoder_t decoder) { return NVIMGCODEC_STATUS_SUCCESS; }

static nvimgcodecProcessingStatus_t accept(nvimgcodecDecoder_t decoder,
                                           const nvimgcodecImageDesc_t* image,
                                           const nvimgcodecCodeStreamDesc_t* jpeg,
                                           const nvimgcodecDecodeParams_t* params, int thread) {
  return NVIMGCODEC_PROCESSING_STATUS_SUCCESS;
}

static nvimgcodecStatus_t decode(nvimgcodecDecoder_t decoder, const nvimgcodecImageDesc_t* image,
                                 const nvimgcodecCodeStreamDesc_t* jpeg,
                                 const nvimgcodecDecodeParams_t* params, int thread) {
  return image->imageReady(image->instance, NVIMGCODEC_PROCESSING_STATUS_SUCCESS);
}

static nvimgcodecStatus_t decode_batch(nvimgcodecDecoder_t decoder,
                                       const nvimgcodecImageDesc_t** images,
                                       const nvimgcodecCodeStreamDesc_t** jpegs, int count,
                                       const nvimgcodecDecodeParams_t* params, int thread) {
  engine_batch = count;
  for (int i = 0; i < count; ++i) decode(decoder, images[i], jpegs[i], params, thread);
  return NVIMGCODEC_STATUS_SUCCESS;
}

static nvimgcodecStatus_t mini_batch(nvimgcodecDecoder_t decoder, int* size) {
  *size = 8;
  return NVIMGCODEC_STATUS_SUCCESS;
}

#define DECODER(name)                                                                          \
  .struct_type = NVIMGCODEC_STRUCTURE_TYPE_DECODER_DESC, .struct_size = sizeof(name),          \
  .instance = &name, .id = #name, .codec = "jpeg", .create = create, .destroy = destroy,       \
  .canDecode = accept, .backend_kind = NVIMGCODEC_BACKEND_KIND_CPU_ONLY

static nvimgcodecDecoderDesc_t engine = {DECODER(engine), .decodeBatch = decode_batch,
                                         .getMiniBatchSize = mini_batch};
static nvimgcodecDecoderDesc_t hybrid = {DECODER(hybrid), .decode = decode};

static nvimgcodecStatus_t load(void* instance, nvimgcodecExtension_t* extension,
                               const nvimgcodecFrameworkDesc_t* library) {
  *extension = (nvimgcodecExtension_t)&engine;
  library->registerDecoder(library->instance, &engine, NVIMGCODEC_PRIORITY_VERY_HIGH);
  return library->registerDecoder(library->instance, &hybrid, NVIMGCODEC_PRIORITY_HIGH);
}

static nvimgcodecStatus_t unload(nvimgcodecExtension_t extension) {
  return NVIMGCODEC_STATUS_SUCCESS;
}

nvimgcodecStatus_t nvimgcodecExtensionModuleEntry(nvimgcodecExtensionDesc_t* about) {
  about->id = "stand_ins";
  about->version = about->ext_api_version = NVIMGCODEC_VER;
  about->create = load;
  about->destroy = unload;
  return NVIMGCODEC_STATUS_SUCCESS;
}
