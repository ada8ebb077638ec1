display_name: BirdNET v2.4
adapter: tflite
path: models/BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite
