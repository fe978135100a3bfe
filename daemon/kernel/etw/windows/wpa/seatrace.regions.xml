<?xml version="1.0" encoding="utf-8"?>
<!-- For Windows Performance Analyzer: pairs the starts and stops of Seatrace's ETW mirror. -->
<InstrumentationManifest>
  <Instrumentation>
    <Regions>
      <RegionRoot Guid="{4d04be21-6323-4c16-bf34-c435b06713e2}" Name="Seatrace" FriendlyName="Seatrace">
        <Region Guid="{976ce805-92a5-49dd-acd3-4c3be671c9cc}" Name="Seatrace-Task" FriendlyName="Task">
          <Start>
            <Event Provider="{3020bd67-e74e-58a2-9983-4393da3d25d7}" Name="Task" Opcode="1" />
          </Start>
          <Stop>
            <Event Provider="{3020bd67-e74e-58a2-9983-4393da3d25d7}" Name="Task" Opcode="2" />
          </Stop>
          <Match>
            <SelfNest TID="true" />
            <Event PID="true" TID="true">
              <Payload FieldName="Depth" />
            </Event>
          </Match>
          <Naming>
            <PayloadBased NameField="Name" InstanceEndpoint="Start" />
          </Naming>
        </Region>
        <Region Guid="{9e0fd965-2aa8-41b3-a980-71c387c34c42}" Name="Seatrace-Span" FriendlyName="Overlapped task, region or frame">
          <Start>
            <Event Provider="{3020bd67-e74e-58a2-9983-4393da3d25d7}" Name="Span" Opcode="1" />
          </Start>
          <Stop>
            <Event Provider="{3020bd67-e74e-58a2-9983-4393da3d25d7}" Name="Span" Opcode="2" />
          </Stop>
          <Match>
            <Event PID="true">
              <Payload FieldName="Key" />
            </Event>
          </Match>
          <Naming>
            <PayloadBased NameField="Name" InstanceEndpoint="Start" />
          </Naming>
        </Region>
      </RegionRoot>
    </Regions>
  </Instrumentation>
</InstrumentationManifest>
