"""The protobuf messages that we parse.

They live in a private pool, under our own package name, so they cannot clash with TensorFlow's. Building
them at import keeps generated code, which is tied to a protobuf version, out of the project.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

# `Features` is a map in TensorFlow. A list of entries has the same bytes.
_DESCRIPTOR = """
name: "shardsmith.proto"  package: "shardsmith"  syntax: "proto2"
message_type { name: "BytesList" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_BYTES } }
message_type {
  name: "FloatList"
  field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_FLOAT options { packed: true } }
}
message_type {
  name: "Int64List"
  field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_INT64 options { packed: true } }
}
message_type {
  name: "Feature"
  field { name: "bytes" number: 1 type: TYPE_MESSAGE type_name: "BytesList" oneof_index: 0 }
  field { name: "float" number: 2 type: TYPE_MESSAGE type_name: "FloatList" oneof_index: 0 }
  field { name: "int64" number: 3 type: TYPE_MESSAGE type_name: "Int64List" oneof_index: 0 }
  oneof_decl { name: "type" }
}
message_type {
  name: "Entry"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type: TYPE_MESSAGE type_name: "Feature" }
}
message_type {
  name: "Features"
  field { name: "entry" number: 1 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "Entry" }
}
message_type { name: "Example" field { name: "features" number: 1 type: TYPE_MESSAGE type_name: "Features" } }
message_type {
  name: "Keypoint"
  field { name: "id" number: 1 type: TYPE_INT32 }
  field { name: "label" number: 2 type: TYPE_STRING }
}
message_type {
  name: "Item"
  field { name: "name" number: 1 type: TYPE_STRING }
  field { name: "id" number: 2 type: TYPE_INT32 }
  field { name: "display_name" number: 3 type: TYPE_STRING }
  field { name: "keypoints" number: 4 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "Keypoint" }
}
message_type {
  name: "LabelMap"
  field { name: "item" number: 1 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "Item" }
}
"""

_pool = descriptor_pool.DescriptorPool()
_pool.Add(text_format.Parse(_DESCRIPTOR, descriptor_pb2.FileDescriptorProto()))

ExampleMessage: Any = message_factory.GetMessageClass(_pool.FindMessageTypeByName("shardsmith.Example"))
LabelMapMessage: Any = message_factory.GetMessageClass(_pool.FindMessageTypeByName("shardsmith.LabelMap"))
